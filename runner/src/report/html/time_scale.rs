//! Times as places on the timeline, which are percentages of its width.
//!
//! A long pause in which no test ran, as before `--rerun-failed`, is drawn short.

use std::ops::Range;

/// A pause is long if it is more than this share of the time in which tests ran.
const LONG_PAUSE: f64 = 0.2;
/// The most that one pause is given, and all of them together, as shares of that time.
const DRAWN_PAUSE: f64 = 0.05;
const DRAWN_PAUSES: f64 = 0.25;

pub struct Scale {
    start: f64,
    /// The long ones.
    pub pauses: Vec<Range<f64>>,
    drawn_pause: f64,
    /// The whole width.
    drawn_seconds: f64,
}

impl Scale {
    /// `None` if nothing was busy.
    pub fn new(mut busy: Vec<Range<f64>>) -> Option<Self> {
        busy.sort_by(|one, other| one.start.total_cmp(&other.start));
        let start = busy.first()?.start;
        let (mut pauses, mut end) = (Vec::new(), start);
        for period in busy {
            if period.start > end {
                pauses.push(end..period.start);
            }
            end = end.max(period.end);
        }
        let running = (end - start - total(&pauses)).max(0.001);
        pauses.retain(|pause| pause.end - pause.start > running * LONG_PAUSE);
        let drawn_pause = running * DRAWN_PAUSE.min(DRAWN_PAUSES / pauses.len() as f64);
        let drawn_seconds = (end - start - total(&pauses)).max(0.001) + drawn_pause * pauses.len() as f64;
        Some(Self { start, pauses, drawn_pause, drawn_seconds })
    }

    /// The run's length without its long pauses.
    pub fn seconds(&self) -> f64 {
        self.drawn_seconds - self.drawn_pause * self.pauses.len() as f64
    }

    /// `time` is in no long pause.
    pub fn place(&self, time: f64) -> f64 {
        let earlier = &self.pauses[..self.pauses.partition_point(|pause| pause.end <= time)];
        let drawn = time - self.start - total(earlier) + self.drawn_pause * earlier.len() as f64;
        (drawn / self.drawn_seconds * 100.0).clamp(0.0, 100.0)
    }

    /// How long the run had been running at that place, without its long pauses.
    pub fn seconds_at(&self, place: f64) -> f64 {
        let width = self.drawn_pause / self.drawn_seconds * 100.0;
        let paused: f64 = self.pauses.iter().map(|pause| (place - self.place(pause.start)).clamp(0.0, width)).sum();
        (place - paused).max(0.0) / 100.0 * self.drawn_seconds
    }
}

fn total(periods: &[Range<f64>]) -> f64 {
    periods.iter().map(|period| period.end - period.start).sum()
}
