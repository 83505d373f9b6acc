//! One scrape of `/metrics`, or several added together.

/// The text exposition.
pub struct Metrics(pub String);

impl Metrics {
    /// The sum of the series that a selector matches, such as `claims_total{outcome="claimed"}`.
    /// The prefix `couponce_` and any label may be left out. Fails if there is no such series.
    #[track_caller]
    pub fn value(&self, selector: &str) -> f64 {
        match self.find(selector) {
            Some(value) => value,
            None => panic!("no series {selector}"),
        }
    }

    /// The same as a whole number.
    #[track_caller]
    pub fn count(&self, selector: &str) -> u64 {
        self.value(selector).to_string().parse().expect(selector)
    }

    pub fn find(&self, selector: &str) -> Option<f64> {
        let (wanted_name, wanted_labels) = split(selector);
        let samples = self.0.lines().filter(|line| !line.starts_with('#'));
        samples
            .filter_map(|line| {
                let (series, value) = line.rsplit_once(' ')?;
                let (name, labels) = split(series);
                let matches =
                    name == wanted_name && wanted_labels.iter().all(|label| labels.contains(label));
                matches.then(|| value.parse::<f64>().expect(line))
            })
            .reduce(|sum, value| sum + value)
    }
}

fn split(series: &str) -> (&str, Vec<&str>) {
    let series = series.strip_prefix("couponce_").unwrap_or(series);
    match series.strip_suffix('}').and_then(|s| s.split_once('{')) {
        Some((name, labels)) => (name, labels.split(',').map(str::trim).collect()),
        None => (series, Vec::new()),
    }
}
