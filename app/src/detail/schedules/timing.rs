//! The part of the form that says when, with the runs that would follow.

use gloo_timers::future::TimeoutFuture;
use js_sys::Array;
use leptos::prelude::*;
use strum::IntoEnumIterator;
use wasm_bindgen::prelude::*;

use super::preset::{DAYS, Preset, Reading, weekdays};
use crate::{
    api,
    i18n::use_i18n,
    live::Loaded,
    settings::moment::wall_clock,
    ui::{Call, Labelled, SelectField, Show, TextInput, bind, keyed},
    wording::{ProblemNote, tr},
};

/// So that a half-typed expression is not called wrong.
const TYPING_PAUSE_MS: u32 = 300;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = Intl, js_name = supportedValuesOf, catch)]
    fn supported_values_of(key: &str) -> Result<Array, JsValue>;
}

pub(super) fn fields(reading: RwSignal<Reading>, saving: Call) -> impl IntoView {
    let i18n = use_i18n();
    let preset = bind(reading, |it| &mut it.preset);
    let zone = bind(reading, |it| &mut it.zone);
    let named = move |preset: Preset| (preset, preset.name(i18n).to_owned());
    let presets = Signal::derive(move || Preset::iter().map(named).collect::<Vec<_>>());
    let zones = supported_values_of("timeZone").unwrap_or_default();
    let option = |zone: JsValue| view! { <option value=zone.as_string() /> };
    view! {
        <div class="field-pair">
            <SelectField label=tr!(schedules.repeat) options=presets value=preset />
            {keyed(move || Some(preset.get()), move |preset| details(reading, preset))}
            <Labelled label=tr!(problem.field.time_zone)><TextInput value=zone attr:list="time-zones" /></Labelled>
        </div>
        <datalist id="time-zones">{zones.iter().map(option).collect_view()}</datalist>
        {preview(reading, saving)}
    }
}

fn details(reading: RwSignal<Reading>, preset: Preset) -> AnyView {
    let i18n = use_i18n();
    let clock = bind(reading, |it| &mut it.time);
    let weekday = bind(reading, |it| &mut it.weekday);
    let day = bind(reading, |it| &mut it.day);
    let date_time = bind(reading, |it| &mut it.date_time);
    let cron = bind(reading, |it| &mut it.cron);
    let time = move || view! { <Labelled label=tr!(problem.field.time)><TextInput kind="time" value=clock /></Labelled> };
    match preset {
        Preset::Once => view! {
            <Labelled label=tr!(schedules.date_time)><TextInput kind="datetime-local" value=date_time /></Labelled>
        }
        .into_any(),
        Preset::Hourly => ().into_any(),
        Preset::Daily | Preset::Weekdays => time().into_any(),
        Preset::Weekly => view! {
            <SelectField label=tr!(schedules.weekday) options=move || weekdays(i18n) value=weekday />
            {time()}
        }
        .into_any(),
        Preset::Monthly => {
            let options: Vec<_> = DAYS.map(|day| (day.to_string(), day.to_string())).collect();
            view! { <SelectField label=tr!(schedules.day) options value=day />{time()} }.into_any()
        }
        Preset::Cron => view! {
            <Labelled label=tr!(problem.field.cron) help=tr!(schedules.cron_help)>
                <TextInput value=cron placeholder="0 9 * * 1-5" />
            </Labelled>
        }
        .into_any(),
    }
}

fn preview(reading: RwSignal<Reading>, saving: Call) -> impl IntoView {
    let i18n = use_i18n();
    let pause = std::cell::Cell::new(0);
    let runs = Loaded::in_browser(move || {
        let timing = reading.get().timing();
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
        <ProblemNote problem=move || runs.problem().filter(|_| runs.problem() != saving.problem.get()) />
    }
}
