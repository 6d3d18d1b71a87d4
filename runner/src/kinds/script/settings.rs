//! The options of a run that scripts depend on.

pub struct Settings {
    /// From `--runtest-flags`.
    pub flags: Vec<String>,
    pub timeout_factor: f64,
    pub max_seconds: Option<f64>,
}
