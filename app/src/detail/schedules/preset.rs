//! Presets are stored as cron expressions, and recognised in them again.

use berth_model::{Field, Problem, Repeat, Timing};

use crate::{i18n::t_string, wording::I18n};

#[derive(Clone, Copy, PartialEq, serde::Serialize, strum::EnumIter)]
pub(super) enum Preset {
    Once,
    Hourly,
    Daily,
    Weekdays,
    Weekly,
    Monthly,
    Cron,
}

/// Every month has these days.
pub(super) const DAYS: std::ops::RangeInclusive<u8> = 1..=28;

impl Preset {
    pub fn name(self, i18n: I18n) -> &'static str {
        match self {
            Self::Once => t_string!(i18n, schedules.once),
            Self::Hourly => t_string!(i18n, schedules.hourly),
            Self::Daily => t_string!(i18n, schedules.daily),
            Self::Weekdays => t_string!(i18n, schedules.weekdays),
            Self::Weekly => t_string!(i18n, schedules.weekly),
            Self::Monthly => t_string!(i18n, schedules.monthly),
            Self::Cron => t_string!(i18n, schedules.cron),
        }
    }
}

/// What the form's fields hold. Each preset uses some of them.
#[derive(Clone, PartialEq)]
pub(super) struct Reading {
    pub preset: Preset,
    /// `HH:MM`.
    pub time: String,
    /// From 1 for Monday.
    pub weekday: String,
    pub day: String,
    pub date_time: String,
    pub cron: String,
    pub zone: String,
}

impl Reading {
    pub fn of(timing: &Timing) -> Self {
        let mut reading = Self {
            preset: Preset::Once,
            time: "09:00".to_owned(),
            weekday: "1".to_owned(),
            day: "1".to_owned(),
            date_time: String::new(),
            cron: "0 9 * * *".to_owned(),
            zone: timing.time_zone.clone(),
        };
        match &timing.repeat {
            Repeat::Once(time) => reading.date_time.clone_from(time),
            Repeat::Cron(cron) => {
                reading.cron.clone_from(cron);
                reading.preset = reading.recognise(cron).unwrap_or(Preset::Cron);
            }
        }
        reading
    }

    fn recognise(&mut self, cron: &str) -> Option<Preset> {
        let [minute, hour, day, "*", weekday] = cron.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        if [minute, hour, day, weekday] == ["0", "*", "*", "*"] {
            return Some(Preset::Hourly);
        }
        let number = |text: &str| text.parse::<u8>().ok();
        self.time = format!("{:02}:{:02}", number(hour)?, number(minute)?);
        match (day, weekday) {
            ("*", "*") => Some(Preset::Daily),
            ("*", "1-5") => Some(Preset::Weekdays),
            ("*", weekday) => {
                let weekday = number(weekday).filter(|weekday| (1..=7).contains(weekday))?;
                self.weekday = weekday.to_string();
                Some(Preset::Weekly)
            }
            (day, "*") => {
                self.day = number(day).filter(|day| DAYS.contains(day))?.to_string();
                Some(Preset::Monthly)
            }
            _ => None,
        }
    }

    pub fn timing(self) -> Result<Timing, Problem> {
        Ok(Timing {
            time_zone: self.zone.clone(),
            repeat: self.repeat().ok_or(Problem::Empty(Field::Time))?,
        })
    }

    /// `None` while the time is not filled in.
    fn repeat(self) -> Option<Repeat> {
        let (day, weekday) = match self.preset {
            Preset::Once => {
                return (!self.date_time.is_empty()).then_some(Repeat::Once(self.date_time));
            }
            Preset::Cron => return Some(Repeat::Cron(self.cron)),
            Preset::Hourly => return Some(Repeat::Cron("0 * * * *".to_owned())),
            Preset::Daily => ("*", "*"),
            Preset::Weekdays => ("*", "1-5"),
            Preset::Weekly => ("*", self.weekday.as_str()),
            Preset::Monthly => (self.day.as_str(), "*"),
        };
        let (hour, minute) = self.time.split_once(':')?;
        let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok()?);
        Some(Repeat::Cron(format!("{minute} {hour} {day} * {weekday}")))
    }
}

/// Each with its number in a cron expression.
pub(super) fn weekdays(i18n: I18n) -> Vec<(String, String)> {
    let names = [
        t_string!(i18n, schedules.days.monday),
        t_string!(i18n, schedules.days.tuesday),
        t_string!(i18n, schedules.days.wednesday),
        t_string!(i18n, schedules.days.thursday),
        t_string!(i18n, schedules.days.friday),
        t_string!(i18n, schedules.days.saturday),
        t_string!(i18n, schedules.days.sunday),
    ];
    (1_u8..)
        .zip(names)
        .map(|(number, name)| (number.to_string(), name.to_owned()))
        .collect()
}

pub(super) fn describe(i18n: I18n, timing: &Timing) -> String {
    let reading = Reading::of(timing);
    let Reading { time, day, .. } = &reading;
    let details = match reading.preset {
        Preset::Once => format!(", {}", reading.date_time.replace('T', " ")),
        Preset::Hourly => String::new(),
        Preset::Daily | Preset::Weekdays => format!(", {time}"),
        Preset::Weekly => {
            let mut weekdays = weekdays(i18n).into_iter();
            let named = weekdays.find(|(number, _)| *number == reading.weekday);
            format!(", {}, {time}", named.unwrap_or_default().1)
        }
        Preset::Monthly => format!(", {}, {time}", t_string!(i18n, schedules.day_number, day)),
        Preset::Cron => format!(" {}", reading.cron),
    };
    format!("{}{details} · {}", reading.preset.name(i18n), reading.zone)
}
