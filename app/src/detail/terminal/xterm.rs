//! xterm.js, loaded when a terminal is first shown.

use futures::channel::mpsc::UnboundedSender;
use js_sys::{Array, Function, JSON, Promise, Reflect, Uint8Array};
use leptos::prelude::{document, window};
use wasm_bindgen::prelude::*;
use web_sys::{HtmlElement, ResizeObserver};

use crate::{assets, terminal_wire::Size};

const OPTIONS: &str = r##"{
    "fontFamily": "ui-monospace, 'SF Mono', Menlo, Consolas, 'DejaVu Sans Mono', monospace",
    "fontSize": 13, "lineHeight": 1.2, "scrollback": 5000,
    "theme": { "background": "#0e0f10", "foreground": "#e9e9ec" }
}"##;

#[wasm_bindgen]
extern "C" {
    type Terminal;
    #[wasm_bindgen(constructor)]
    fn new(options: &JsValue) -> Terminal;
    #[wasm_bindgen(method, js_name = loadAddon)]
    fn load_addon(this: &Terminal, addon: &FitAddon);
    #[wasm_bindgen(method)]
    fn open(this: &Terminal, parent: &HtmlElement);
    #[wasm_bindgen(method, js_name = onData)]
    fn on_data(this: &Terminal, listener: &Closure<dyn Fn(String)>);
    #[wasm_bindgen(method)]
    fn write(this: &Terminal, output: &Uint8Array);
    #[wasm_bindgen(method)]
    fn reset(this: &Terminal);
    #[wasm_bindgen(method)]
    fn focus(this: &Terminal);
    #[wasm_bindgen(method)]
    fn dispose(this: &Terminal);
    #[wasm_bindgen(method, getter)]
    fn rows(this: &Terminal) -> u16;
    #[wasm_bindgen(method, getter)]
    fn cols(this: &Terminal) -> u16;

    type FitAddon;
    #[wasm_bindgen(method)]
    fn fit(this: &FitAddon);
}

pub enum Input {
    Keys(String),
    Resized,
}

pub struct Screen {
    terminal: Terminal,
    observer: ResizeObserver,
    _on_keys: Closure<dyn Fn(String)>,
    _on_resize: Closure<dyn Fn()>,
}

impl Screen {
    pub async fn open(
        parent: &HtmlElement,
        input: UnboundedSender<Input>,
    ) -> Result<Self, JsValue> {
        if !Reflect::has(&window(), &"FitAddon".into())? {
            futures::try_join!(
                load("link", "href", "xterm.css"),
                load("script", "src", "xterm.js")
            )?;
            load("script", "src", "addon-fit.js").await?;
        }
        let terminal = Terminal::new(&JSON::parse(OPTIONS)?);
        let name = JsValue::from("FitAddon");
        let class = Reflect::get(&Reflect::get(&window(), &name)?, &name)?;
        let addon: FitAddon =
            Reflect::construct(class.unchecked_ref::<Function>(), &Array::new())?.unchecked_into();
        terminal.load_addon(&addon);
        terminal.open(parent);
        terminal.focus();
        addon.fit();

        // Nobody listens once the shell has ended.
        let resizes = input.clone();
        let on_keys = Closure::new(move |keys| drop(input.unbounded_send(Input::Keys(keys))));
        let on_resize = Closure::<dyn Fn()>::new(move || {
            addon.fit();
            resizes.unbounded_send(Input::Resized).ok();
        });
        terminal.on_data(&on_keys);
        let observer = ResizeObserver::new(on_resize.as_ref().unchecked_ref())?;
        observer.observe(parent);
        Ok(Self {
            terminal,
            observer,
            _on_keys: on_keys,
            _on_resize: on_resize,
        })
    }

    pub fn size(&self) -> Size {
        Size {
            rows: self.terminal.rows(),
            columns: self.terminal.cols(),
        }
    }

    pub fn write(&self, output: &[u8]) {
        // A copy: xterm.js reads it later, when a view of our memory would be stale.
        self.terminal.write(&Uint8Array::from(output));
    }

    pub fn clear(&self) {
        self.terminal.reset();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.observer.disconnect();
        self.terminal.dispose();
    }
}

async fn load(tag: &str, address_attribute: &str, file: &str) -> Result<JsValue, JsValue> {
    let element: HtmlElement = document().create_element(tag)?.unchecked_into();
    if tag == "link" {
        element.set_attribute("rel", "stylesheet")?;
    }
    element.set_attribute(address_attribute, &assets::url(&format!("vendor/{file}")))?;
    let loaded: Promise = Promise::new(&mut |resolve, reject| {
        element.set_onload(Some(&resolve));
        element.set_onerror(Some(&reject));
    });
    let head = document().head().ok_or(JsValue::NULL)?;
    head.append_child(&element)?;
    loaded.await
}
