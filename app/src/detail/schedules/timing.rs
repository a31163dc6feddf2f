//! The part of the form that says when, with the runs that would follow.

use berth_model::{Field, Problem, Timing};
use gloo_timers::future::TimeoutFuture;
use js_sys::{Array, Intl, Object, Reflect};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;

use super::preset::{DAYS, Preset, Reading, weekdays};
use crate::{
    api,
    i18n::use_i18n,
    live::Loaded,
    settings::moment::wall_clock,
    ui::{Labelled, SelectField, Show, TextInput, keyed},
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
    /// Its index in [`Preset::ALL`].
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
        let zones = supported_values_of("timeZone").unwrap_or_default();
        let zones: Vec<_> = zones
            .iter()
            .map(|zone| view! { <option value=zone.as_string() /> })
            .collect();
        view! {
            <div class="field-pair">
                <SelectField label=tr!(schedules.repeat) options=presets value=self.preset />
                {keyed(move || Some(self.preset()), move |preset| self.details(preset))}
                <Labelled label=tr!(problem.field.time_zone)><TextInput value=self.zone attr:list="time-zones" /></Labelled>
            </div>
            <datalist id="time-zones">{zones}</datalist>
            {self.preview()}
        }
        .into_any()
    }

    fn details(self, preset: Preset) -> AnyView {
        let i18n = use_i18n();
        let time = move || view! { <Labelled label=tr!(problem.field.time)><TextInput kind="time" value=self.time /></Labelled> };
        match preset {
            Preset::Once => view! {
                <Labelled label=tr!(schedules.date_time)><TextInput kind="datetime-local" value=self.date_time /></Labelled>
            }
            .into_any(),
            Preset::Hourly => ().into_any(),
            Preset::Daily | Preset::Weekdays => time().into_any(),
            Preset::Weekly => view! {
                <SelectField label=tr!(schedules.weekday) options=move || weekdays(i18n) value=self.weekday />
                {time()}
            }
            .into_any(),
            Preset::Monthly => {
                let options: Vec<_> = DAYS.map(|day| (day.to_string(), day.to_string())).collect();
                view! { <SelectField label=tr!(schedules.day) options value=self.day />{time()} }.into_any()
            }
            Preset::Cron => view! {
                <Labelled label=tr!(problem.field.cron) help=tr!(schedules.cron_help)>
                    <TextInput value=self.cron placeholder="0 9 * * 1-5" />
                </Labelled>
            }
            .into_any(),
        }
    }

    fn preview(self) -> AnyView {
        let i18n = use_i18n();
        let pause = std::cell::Cell::new(0);
        let runs = Loaded::in_browser(move || {
            let timing = self.read();
            let pause = pause.replace(TYPING_PAUSE_MS);
            async move {
                TimeoutFuture::new(pause).await;
                match timing {
                    Ok(timing) => api::preview_runs(timing).await,
                    Err(_) => Ok(Vec::new()),
                }
            }
        });
        let items = move || {
            let runs = runs.get().into_iter().flatten();
            runs.map(|(_, time)| view! { <li>{wall_clock(i18n, &time)}</li> })
                .collect_view()
        };
        view! {
            <Show when=move || runs.with(Vec::is_empty) == Some(false)>
                <div class="next-runs help">
                    <p>{tr!(schedules.next_runs)}</p>
                    <ol aria-label=tr!(schedules.next_runs)>{items}</ol>
                </div>
            </Show>
            <ProblemNote problem=move || runs.problem() />
        }
        .into_any()
    }
}
