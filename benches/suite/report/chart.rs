//! The headline rates as an SVG bar chart.

use super::{Measure, Results, figure};
use crate::trials::Trial;

const WIDTH: usize = 860;
const BARS_LEFT: f64 = 270.0;
const LONGEST_BAR: f64 = 410.0;
const TOP: usize = 52;
const ROW: usize = 30;

pub fn chart(trials: &[Trial], results: &Results) -> String {
    let measured = |trial: &Trial| {
        let median = |measure| results.median(&trial.name, measure);
        Some((trial.name.clone(), median(Measure::Rate)?, median(Measure::P99)?))
    };
    let headlines = trials.iter().filter(|trial| trial.headline);
    let bars: Vec<_> = headlines.filter_map(measured).collect();
    let fastest = bars.iter().map(|&(_, rate, _)| rate).fold(0.0, f64::max);
    let draw = |(row, (name, rate, p99)): (usize, &(String, f64, f64))| {
        let (y, length) = (TOP + row * ROW, LONGEST_BAR * rate / fastest);
        let colour = if name.starts_with("Couponce") { "#d9480f" } else { "#adb5bd" };
        format!(
            r##"  <g transform="translate({BARS_LEFT} {y})">
    <text x="-10" y="15" text-anchor="end">{name}</text>
    <rect width="{length:.1}" height="20" rx="2" fill="{colour}"/>
    <text x="{length:.1}" dx="8" y="15">{}<tspan dx="8" fill="#6c757d">P99 {} ms</tspan></text>
  </g>"##,
            figure(*rate),
            figure(*p99),
        )
    };
    let height = TOP + bars.len() * ROW + 12;
    let bars: Vec<_> = bars.iter().enumerate().map(draw).collect();
    // A background of its own keeps it readable on a dark page.
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img" font-family="system-ui, sans-serif" font-size="14" fill="#212529">
  <title>Claims a second on one hot coupon</title>
  <rect width="100%" height="100%" rx="8" fill="#fff"/>
  <text x="20" y="30" font-size="16" font-weight="600">Claims a second on one hot coupon</text>
{}
</svg>
"##,
        bars.join("\n")
    )
}
