//! Instants, and the local days, weeks and months of an activity's time zone.

use std::{fmt, ops, str::FromStr, time::Duration};

use jiff::{ToSpan, civil, tz::TimeZone};
use utoipa::ToSchema;

/// An instant, in microseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Timestamp(i64);

impl Timestamp {
    /// Later than any instant that a caller can name.
    pub const NEVER: Self = Self(i64::MAX);

    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn micros(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0).unsigned_abs())
    }

    fn instant(self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.0).unwrap_or(jiff::Timestamp::MAX)
    }
}

impl From<jiff::Timestamp> for Timestamp {
    fn from(instant: jiff::Timestamp) -> Self {
        Self(instant.as_microsecond())
    }
}

impl ops::Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.instant().fmt(f)
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let instant: jiff::Timestamp = text.parse().map_err(
            |_| "must be an RFC 3339 time with an offset, such as \"2027-03-01T09:00:00+08:00\"",
        )?;
        // Years 1 to 9999, which is all that RFC 3339 can write back.
        if instant.as_second() < -62_135_596_800 {
            return Err("is too far in the past".into());
        }
        Ok(instant.into())
    }
}

serde_as_text!(Timestamp);

/// A time as a caller wrote it: RFC 3339, or a date-time or date in the activity's time zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ToSchema)]
#[schema(value_type = String, examples("2027-03-01", "2027-03-01T09:00:00+08:00"))]
pub struct Moment(Written);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Written {
    Exact(Timestamp),
    Local(civil::DateTime),
    Date(civil::Date),
}

impl Moment {
    /// The instant at which this begins.
    pub fn start(self, zone: &Zone) -> Timestamp {
        match self.0 {
            Written::Exact(instant) => instant,
            Written::Local(time) => zone.instant(time),
            Written::Date(date) => zone.midnight(date),
        }
    }

    /// The instant, if it needs no time zone.
    pub fn exact(self) -> Option<Timestamp> {
        if let Written::Exact(instant) = self.0 { Some(instant) } else { None }
    }

    /// This as an exclusive end: a bare date includes that whole day.
    pub fn end(self, zone: &Zone) -> Timestamp {
        match self.0 {
            Written::Date(date) => zone.midnight(date.saturating_add(1.day())),
            _ => self.start(zone),
        }
    }
}

impl From<Timestamp> for Moment {
    fn from(instant: Timestamp) -> Self {
        Self(Written::Exact(instant))
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(instant) = text.parse() {
            return Ok(Self(Written::Exact(instant)));
        }
        let expected = "must be a date such as \"2027-03-01\", a local time such as \
                        \"2027-03-01T09:00\", or an RFC 3339 time";
        let pieces = jiff::fmt::temporal::Pieces::parse(text).map_err(|_| expected)?;
        let zoned = pieces.offset().is_some() || pieces.time_zone_annotation().is_some();
        if zoned || pieces.date().year() <= 1 {
            return Err(expected.into());
        }
        Ok(Self(match pieces.time() {
            Some(time) => Written::Local(pieces.date().to_datetime(time)),
            None => Written::Date(pieces.date()),
        }))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Written::Exact(instant) => instant.fmt(f),
            Written::Local(time) => time.fmt(f),
            Written::Date(date) => date.fmt(f),
        }
    }
}

serde_as_text!(Moment);

/// A stretch of the local calendar that a limit counts over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Day,
    /// Starts on Monday.
    Week,
    Month,
}

/// An IANA time zone.
#[derive(Clone, Debug, Eq, ToSchema)]
#[schema(value_type = String, examples("Asia/Shanghai"))]
pub struct Zone(TimeZone);

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.0.iana_name() == other.0.iana_name()
    }
}

impl Zone {
    /// The first local date of the period that holds `time`.
    pub fn period(&self, period: Period, time: Timestamp) -> civil::Date {
        let date = self.0.to_datetime(time.instant()).date();
        match period {
            Period::Day => date,
            Period::Week => date.saturating_sub(date.weekday().to_monday_zero_offset().days()),
            Period::Month => date.first_of_month(),
        }
    }

    /// When the period that holds `time` ends.
    pub fn period_end(&self, period: Period, time: Timestamp) -> Timestamp {
        let length = match period {
            Period::Day => 1.day(),
            Period::Week => 1.week(),
            Period::Month => 1.month(),
        };
        self.midnight(self.period(period, time).saturating_add(length))
    }

    /// The end of `days` local days, of which the one that holds `time` is the first.
    pub fn days_end(&self, days: u16, time: Timestamp) -> Timestamp {
        self.midnight(self.period(Period::Day, time).saturating_add(i32::from(days).days()))
    }

    fn midnight(&self, date: civil::Date) -> Timestamp {
        self.instant(date.to_datetime(civil::Time::midnight()))
    }

    fn instant(&self, time: civil::DateTime) -> Timestamp {
        self.0.to_timestamp(time).unwrap_or(jiff::Timestamp::MAX).into()
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        TimeZone::get(name)
            .ok()
            .filter(|zone| !zone.is_unknown())
            .map(Self)
            .ok_or_else(|| "must be an IANA time zone, such as \"Asia/Shanghai\"".into())
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.iana_name().unwrap_or("UTC"))
    }
}

serde_as_text!(Zone);
