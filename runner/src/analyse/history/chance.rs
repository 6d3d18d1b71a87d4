//! How likely it is that failures fell on one device by chance.

/// That all of `failures` are among the `on_device` of a test's `attempts`, if any attempt is as
/// likely to fail as any other.
pub fn all_on_device(failures: usize, on_device: usize, attempts: usize) -> f64 {
    (0..failures).map(|drawn| on_device.saturating_sub(drawn) as f64 / (attempts - drawn) as f64).product()
}

/// An upper bound for `hits` or more of `failures` on a device, where chance would put `expected`.
/// This is Chernoff's bound.
pub fn at_least(hits: usize, failures: usize, expected: f64) -> f64 {
    let (hits, failures) = (hits as f64, failures as f64);
    if hits <= expected {
        return 1.0;
    }
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    (-term(hits, expected) - term(failures - hits, failures - expected)).exp()
}
