//! Dates, written as the C library's `strftime` writes them in English.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr};
use minijinja::{State, Value};
use serde_json::json;
use tz::{DateTime, LocalTimeType, TimeZone, UtcDateTime};

use super::arguments::bind;
use super::{Result, invalid, unsupported};
use crate::template::facts::{Facts, ZONE};

const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAY: i64 = 86_400;

#[derive(Debug, Clone, Copy)]
pub struct Moment(DateTime);

impl Moment {
    /// The project's date in a zone: `utc`, `local`, or a name such as `Europe/Oslo`.
    pub fn now(state: &State, zone: &str) -> Result<Self> {
        let facts = Facts::of(state)?;
        let date = facts.date();
        if zone != "local" {
            return Self::new(date, zone_at(zone, date)?);
        }
        // The zone is kept too, or an update on another continent could change the day.
        let here = zone_at(zone, date)?;
        let kept =
            facts.get_or_keep(ZONE, || json!([here.time_zone_designation(), here.ut_offset()]));
        let name = kept[0].as_str().filter(|name| !name.is_empty()).map(str::as_bytes);
        let offset = kept[1].as_i64().unwrap_or(0) as i32;
        Self::new(date, LocalTimeType::new(offset, false, name).map_err(invalid)?)
    }

    pub fn local(seconds: i64) -> Result<Self> {
        Self::new(seconds, zone_at("local", seconds)?)
    }

    fn new(seconds: i64, zone: LocalTimeType) -> Result<Self> {
        DateTime::from_timespec_and_local(seconds, 0, zone).map(Self).map_err(invalid)
    }

    /// `offset` is like `days=2, hours=1`.
    pub fn shifted(self, sign: f64, offset: &str) -> Result<Self> {
        let (mut months, mut seconds) = (0.0, 0.0);
        for part in offset.split(',') {
            let refusal = || invalid(format!("`{part}` is no offset such as `days=2`"));
            let (unit, amount) = part.split_once('=').ok_or_else(refusal)?;
            let amount = sign * amount.trim().parse::<f64>().map_err(|_| refusal())?;
            match unit.trim() {
                "years" => months += amount * 12.0,
                "quarters" => months += amount * 3.0,
                "months" => months += amount,
                "weeks" => seconds += amount * 7.0 * DAY as f64,
                "days" => seconds += amount * DAY as f64,
                "hours" => seconds += amount * 3600.0,
                "minutes" => seconds += amount * 60.0,
                "seconds" => seconds += amount,
                _ => return Err(refusal()),
            }
        }
        let (time, zone) = (self.0, *self.0.local_time_type());
        let month = (time.year() * 12 + i32::from(time.month()) - 1).saturating_add(months as i32);
        let on_day = |day| {
            let (year, month) = (month.div_euclid(12), month.rem_euclid(12) as u8 + 1);
            DateTime::new(year, month, day, time.hour(), time.minute(), time.second(), 0, zone).ok()
        };
        let moved = (1..=time.month_day())
            .rev()
            .find_map(on_day)
            .ok_or_else(|| invalid("the date is out of range"))?;
        Self::new(moved.unix_time().saturating_add(seconds as i64), zone)
    }

    pub fn format(&self, format: &str) -> Result<String> {
        let (mut out, mut rest) = (String::new(), format.chars());
        while let Some(c) = rest.next() {
            if c != '%' || rest.as_str().is_empty() {
                out.push(c);
                continue;
            }
            let (flag, code) = match rest.next() {
                Some(flag @ ('-' | '_' | '0' | '^')) => (Some(flag), rest.next()),
                code => (None, code),
            };
            let code = code.unwrap_or('%');
            out.push_str(&match (self.number(code), flag) {
                (Some((number, ..)), Some('-')) => number.to_string(),
                (Some((number, width, _)), Some('_')) | (Some((number, width, ' ')), None) => {
                    format!("{number:width$}")
                }
                (Some((number, width, _)), _) => format!("{number:0width$}"),
                (None, Some('^')) => self.words(code)?.to_uppercase(),
                (None, _) => self.words(code)?,
            });
        }
        Ok(out)
    }

    /// A field's value, its width and what pads it.
    fn number(&self, code: char) -> Option<(i64, usize, char)> {
        let time = &self.0;
        let (year, hour) = (i64::from(time.year()), i64::from(time.hour()));
        let (day, from_sunday) = (i64::from(time.year_day()), i64::from(time.week_day()));
        let from_monday = (from_sunday + 6) % 7;
        // An ISO week belongs to the year of its Thursday.
        let thursday = || {
            let offset = i64::from(time.local_time_type().ut_offset());
            UtcDateTime::from_timespec(time.unix_time() + offset + (3 - from_monday) * DAY, 0).ok()
        };
        let (number, width) = match code {
            'Y' => (year, 1),
            'C' => (year / 100, 2),
            'y' => (year % 100, 2),
            'm' => (time.month().into(), 2),
            'd' | 'e' => (time.month_day().into(), 2),
            'j' => (day + 1, 3),
            'H' | 'k' => (hour, 2),
            'I' | 'l' => ((hour + 11) % 12 + 1, 2),
            'M' => (time.minute().into(), 2),
            'S' => (time.second().into(), 2),
            'f' => (0, 6),
            's' => (time.unix_time(), 1),
            'w' => (from_sunday, 1),
            'u' => (from_monday + 1, 1),
            'U' => ((day + 7 - from_sunday) / 7, 2),
            'W' => ((day + 7 - from_monday) / 7, 2),
            'G' => (thursday()?.year().into(), 1),
            'V' => (i64::from(thursday()?.year_day()) / 7 + 1, 2),
            _ => return None,
        };
        Some((number, width, if matches!(code, 'e' | 'k' | 'l') { ' ' } else { '0' }))
    }

    fn words(&self, code: char) -> Result<String> {
        let (time, zone) = (&self.0, self.0.local_time_type());
        let (day, month) =
            (DAYS[usize::from(time.week_day())], MONTHS[usize::from(time.month() - 1)]);
        let (sign, minutes) =
            (if zone.ut_offset() < 0 { '-' } else { '+' }, zone.ut_offset().abs() / 60);
        Ok(match code {
            'A' => day.into(),
            'a' => day[..3].into(),
            'B' => month.into(),
            'b' | 'h' => month[..3].into(),
            'p' => if time.hour() < 12 { "AM" } else { "PM" }.into(),
            'P' => self.words('p')?.to_lowercase(),
            'Z' => zone.time_zone_designation().into(),
            'z' => format!("{sign}{:02}{:02}", minutes / 60, minutes % 60),
            'c' => self.format("%a %b %e %T %Y")?,
            'D' | 'x' => self.format("%m/%d/%y")?,
            'F' => self.format("%Y-%m-%d")?,
            'T' | 'X' => self.format("%H:%M:%S")?,
            'R' => self.format("%H:%M")?,
            'r' => self.format("%I:%M:%S %p")?,
            'n' => "\n".into(),
            't' => "\t".into(),
            '%' => "%".into(),
            _ => return Err(unsupported(format!("`%{code}` in a date's format"))),
        })
    }
}

fn zone_at(name: &str, seconds: i64) -> Result<LocalTimeType> {
    let utc = || LocalTimeType::new(0, false, Some(b"UTC")).map_err(invalid);
    // A template's text names a zone, and must not name any other file.
    let is_name = name.starts_with(char::is_alphabetic) && !name.contains('.');
    let zone = match (name, std::env::var("TZ")) {
        ("utc" | "UTC" | "Z", _) => return utc(),
        ("local", Ok(setting)) => TimeZone::from_posix_tz(&setting).ok(),
        ("local", Err(_)) => TimeZone::local().ok(),
        _ => Some(is_name.then(|| TimeZone::from_posix_tz(name).ok()).flatten().ok_or_else(
            || invalid(format!("this computer does not know the time zone `{name}`")),
        )?),
    };
    // The C library also takes a computer with no usable zone to be on UTC.
    zone.map_or_else(utc, |zone| zone.find_local_time_type(seconds).copied().map_err(invalid))
}

/// What Copier's `now()` yields.
impl Object for Moment {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let fields = [
            ("year", 'Y'),
            ("month", 'm'),
            ("day", 'd'),
            ("hour", 'H'),
            ("minute", 'M'),
            ("second", 'S'),
        ];
        let code = fields.iter().find(|(name, _)| key.as_str() == Some(name));
        Some(match code.and_then(|(_, code)| self.number(*code)) {
            Some((number, ..)) => number.into(),
            None => unsupported(format!("`{key}` of a date")).into(),
        })
    }

    fn call_method(self: &Arc<Self>, _: &mut State, name: &str, given: &[Value]) -> Result {
        match name {
            "strftime" => self.format(bind(given, ["format"])?[0].text()?).map(Value::from),
            "isoformat" => self.format("%FT%T.%f+00:00").map(Value::from),
            _ => Err(unsupported(format!("`{name}()` of a date"))),
        }
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.format("%F %T.%f+00:00").map_err(|_| fmt::Error)?)
    }
}
