! A matrix with bounds of its own, a derived type, and a function in a module.
module samples
  implicit none

  type :: summary
    integer :: count
    real :: mean
  end type

contains

  integer function total(grid)
    integer, intent(in) :: grid(:, :)
    total = sum(grid)
  end function

end module

program main
  use samples
  implicit none
  integer :: grid(0:1, -1:1) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  type(summary) :: found

  found%count = size(grid)
  found%mean = real(total(grid)) / found%count
  print '(a, f0.1)', 'the mean is ', found%mean ! the report
end program
