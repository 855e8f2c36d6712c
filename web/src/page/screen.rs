//! The theme, and the changes of size and colour after which a canvas must be drawn again.

use gloo::events::EventListener;
use gloo::storage::{LocalStorage, Storage};
use leptos::prelude::*;

const THEME_KEY: &str = "lakeplan-theme";

#[derive(Clone, Copy)]
pub struct Screen {
    pub changed: Trigger,
    pub dark: RwSignal<bool>,
}

impl Screen {
    /// One that never changes.
    pub fn still() -> Self {
        Screen { changed: Trigger::new(), dark: RwSignal::new(false) }
    }

    pub fn watch() -> Self {
        let system = window().match_media("(prefers-color-scheme: dark)").ok().flatten();
        let is_dark = system.as_ref().is_some_and(|query| query.matches());
        let screen = Screen::still();
        screen.show(chosen_theme().unwrap_or(is_dark));
        EventListener::new(&window(), "resize", move |_| screen.changed.notify()).forget();
        if let Some(query) = system {
            let follow = query.clone();
            let on_change = move |_: &_| screen.show(chosen_theme().unwrap_or(follow.matches()));
            EventListener::new(&query, "change", on_change).forget();
        }
        screen
    }

    pub fn toggle_theme(self) {
        let dark = !self.dark.get_untracked();
        if has_storage() {
            let _ = LocalStorage::raw().set_item(THEME_KEY, theme_name(dark));
        }
        self.show(dark);
    }

    pub fn forget_theme() {
        if has_storage() {
            LocalStorage::delete(THEME_KEY);
        }
    }

    fn show(self, dark: bool) {
        if let Some(root) = document().document_element() {
            let _ = root.set_attribute("data-theme", theme_name(dark));
        }
        self.dark.set(dark);
        self.changed.notify();
    }
}

/// gloo throws where the user has blocked site data.
fn has_storage() -> bool {
    matches!(window().local_storage(), Ok(Some(_)))
}

fn chosen_theme() -> Option<bool> {
    let name = has_storage().then(|| LocalStorage::raw().get_item(THEME_KEY))?.ok()??;
    Some(name == theme_name(true))
}

fn theme_name(dark: bool) -> &'static str {
    if dark { "dark" } else { "light" }
}
