mod read_cuts;
mod rocm_patterns;
