//! The part of the form that says when, with the runs that would follow.

use berth_model::{Field, Problem, Timing};
use gloo_timers::future::TimeoutFuture;
use js_sys::{Array, Intl, Object, Reflect};
use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::prelude::*;

use super::preset::{DAYS, Preset, Reading, weekdays};
use crate::{
    api,
    i18n::use_i18n,
    settings::{
        controls::{choice, field, input, pairs, typed_input, when},
        moment::wall_clock,
    },
    ui::{TextInput, effect, removable},
    wording::{ProblemNote, tr},
};

/// So that a half-typed expression is not called wrong.
const TYPING_PAUSE_MS: u32 = 300;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = Intl, js_name = supportedValuesOf, catch)]
    fn supported_values_of(key: &str) -> Result<Array, JsValue>;
}

pub(super) fn browser_zone() -> String {
    let options = Intl::DateTimeFormat::default().resolved_options();
    let zone = Reflect::get(options.unchecked_ref::<Object>(), &"timeZone".into()).ok();
    zone.and_then(|zone| zone.as_string())
        .unwrap_or_else(|| "UTC".to_owned())
}

#[derive(Clone, Copy)]
pub(super) struct TimingFields {
    /// Its place in [`Preset::ALL`].
    preset: RwSignal<String>,
    time: RwSignal<String>,
    weekday: RwSignal<String>,
    day: RwSignal<String>,
    date_time: RwSignal<String>,
    cron: RwSignal<String>,
    zone: RwSignal<String>,
}

impl TimingFields {
    pub fn new(timing: Timing) -> Self {
        let reading = Reading::of(&timing.repeat);
        Self {
            preset: RwSignal::new((reading.preset as usize).to_string()),
            time: RwSignal::new(reading.time),
            weekday: RwSignal::new(reading.weekday),
            day: RwSignal::new(reading.day),
            date_time: RwSignal::new(reading.date_time),
            cron: RwSignal::new(reading.cron),
            zone: RwSignal::new(timing.time_zone),
        }
    }

    fn preset(self) -> Preset {
        Preset::ALL[self.preset.read().parse::<usize>().unwrap_or_default()]
    }

    pub fn read(self) -> Result<Timing, Problem> {
        let reading = Reading {
            preset: self.preset(),
            time: self.time.get(),
            weekday: self.weekday.get(),
            day: self.day.get(),
            date_time: self.date_time.get(),
            cron: self.cron.get(),
        };
        Ok(Timing {
            repeat: reading.repeat().ok_or(Problem::Empty(Field::Time))?,
            time_zone: self.zone.get(),
        })
    }

    pub fn view(self) -> AnyView {
        let i18n = use_i18n();
        let presets = Signal::derive(move || {
            Preset::ALL
                .map(|preset| ((preset as usize).to_string(), preset.name(i18n).to_owned()))
                .to_vec()
        });
        let details = move || {
            let preset = self.preset();
            removable(|| self.details(preset).into_any())
        };
        let zones = supported_values_of("timeZone").unwrap_or_default();
        let zones: Vec<_> = zones
            .iter()
            .map(|zone| view! { <option value=zone.as_string() /> })
            .collect();
        let zone = view! { <TextInput value=self.zone attr:list="time-zones" /> };
        view! {
            {pairs(vec![
                choice(tr!(schedules.repeat), presets, self.preset),
                details.into_any(),
                field(tr!(problem.field.time_zone), None, zone.into_any()),
            ])}
            <datalist id="time-zones">{zones}</datalist>
            {self.preview()}
        }
        .into_any()
    }

    fn details(self, preset: Preset) -> Vec<AnyView> {
        let i18n = use_i18n();
        let time = || {
            field(
                tr!(problem.field.time),
                None,
                typed_input("time", self.time, "".into()),
            )
        };
        match preset {
            Preset::Once => vec![field(
                tr!(schedules.date_time),
                None,
                typed_input("datetime-local", self.date_time, "".into()),
            )],
            Preset::Hourly => Vec::new(),
            Preset::Daily | Preset::Weekdays => vec![time()],
            Preset::Weekly => vec![
                choice(
                    tr!(schedules.weekday),
                    Signal::derive(move || weekdays(i18n)),
                    self.weekday,
                ),
                time(),
            ],
            Preset::Monthly => {
                let days: Vec<_> = DAYS.map(|day| (day.to_string(), day.to_string())).collect();
                vec![
                    choice(tr!(schedules.day), Signal::stored(days), self.day),
                    time(),
                ]
            }
            Preset::Cron => vec![field(
                tr!(problem.field.cron),
                Some(tr!(schedules.cron_help)),
                input(self.cron, "0 9 * * 1-5"),
            )],
        }
    }

    fn preview(self) -> AnyView {
        let (i18n, asked) = (use_i18n(), StoredValue::new(0_u32));
        let (runs, problem) = (RwSignal::new(Vec::new()), RwSignal::new(None));
        effect(move || {
            asked.update_value(|asked| *asked += 1);
            let (own, timing) = (asked.get_value(), self.read());
            let current = move || asked.try_get_value() == Some(own);
            spawn_local(async move {
                TimeoutFuture::new(if own == 1 { 0 } else { TYPING_PAUSE_MS }).await;
                let reply = match timing {
                    Ok(timing) if current() => api::preview_runs(timing).await,
                    _ => Ok(Vec::new()),
                };
                if current() {
                    problem.set(reply.clone().err().map(|error| error.0));
                    runs.set(reply.unwrap_or_default());
                }
            });
        });
        let list = when(Signal::derive(move || !runs.read().is_empty()), move || {
            let items = move || {
                runs.read()
                    .iter()
                    .map(|(_, time)| view! { <li>{wall_clock(i18n, time)}</li> })
                    .collect_view()
            };
            view! {
                <div class="next-runs help">
                    <p>{tr!(schedules.next_runs)}</p>
                    <ol aria-label=tr!(schedules.next_runs)>{items}</ol>
                </div>
            }
            .into_any()
        });
        view! { {list}<ProblemNote problem /> }.into_any()
    }
}
