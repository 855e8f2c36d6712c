//! The browser's own services: downloads, the clipboard, and picked or dropped files.

use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::Timeout;
use js_sys::{Array, Promise};
use leptos::prelude::{document, window};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    DataTransfer, File, FileList, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry,
    HtmlAnchorElement,
};

use lakeplan_web::protocol::NamedBlob;

/// How long a download has to begin before its address is given up.
const DOWNLOAD_MS: u32 = 60_000;

pub fn download_text(name: &str, text: &str) {
    download(name, Blob::new(text));
}

pub fn download(name: &str, blob: Blob) {
    let address = ObjectUrl::from(blob);
    if let Ok(anchor) = document().create_element("a") {
        let anchor: HtmlAnchorElement = anchor.unchecked_into();
        anchor.set_href(&address);
        anchor.set_download(name);
        anchor.click();
    }
    Timeout::new(DOWNLOAD_MS, move || drop(address)).forget();
}

/// Whether the text reached the clipboard, which pages served without TLS do not have.
pub async fn copy(text: &str) -> bool {
    let clipboard = window().navigator().clipboard();
    !clipboard.is_undefined() && JsFuture::from(clipboard.write_text(text)).await.is_ok()
}

/// Lets the browser handle input and draw.
pub async fn next_task() {
    let later = Promise::new(&mut |done, _| _ = window().set_timeout_with_callback(&done));
    let _ = JsFuture::from(later).await;
}

/// The page's address without its fragment.
pub fn page_address() -> String {
    let address = window().location().href().unwrap_or_default();
    address.split('#').next().unwrap_or_default().to_owned()
}

pub fn scroll_to(id: &str) {
    if let Some(element) = document().get_element_by_id(id) {
        element.scroll_into_view();
        let _ = element.unchecked_into::<web_sys::HtmlElement>().focus();
    }
}

/// A file from a picked folder is named by its path in that folder.
pub fn picked_files(list: &FileList) -> Vec<NamedBlob> {
    let named = |file: File| {
        let path = js_sys::Reflect::get(&file, &"webkitRelativePath".into());
        let path = path.ok().and_then(|path| path.as_string()).filter(|path| !path.is_empty());
        NamedBlob { name: path.unwrap_or_else(|| file.name()), blob: file.into() }
    };
    (0..list.length()).filter_map(|index| list.get(index)).map(named).collect()
}

/// The files of a drop, with those in its folders. The browser empties `transfer` once the
/// event is over, so it is read before the future starts.
pub fn dropped_files(transfer: &DataTransfer) -> impl Future<Output = Vec<NamedBlob>> + use<> {
    let items = transfer.items();
    let entry = |index| items.get(index)?.webkit_get_as_entry().ok()?;
    let mut pending: Vec<FileSystemEntry> = (0..items.length()).filter_map(entry).collect();
    let has_folder = pending.iter().any(FileSystemEntry::is_directory);
    let plain = transfer.files().map(|list| picked_files(&list)).unwrap_or_default();
    async move {
        if !has_folder {
            return plain;
        }
        let mut files = Vec::new();
        while let Some(entry) = pending.pop() {
            if entry.is_directory() {
                pending.extend(children(entry.unchecked_ref()).await);
            } else if let Ok(file) = open(entry.unchecked_ref()).await {
                let name = entry.full_path().trim_start_matches('/').to_owned();
                files.push(NamedBlob { name, blob: file.unchecked_into() });
            }
        }
        files
    }
}

fn open(entry: &FileSystemFileEntry) -> JsFuture {
    Promise::new(&mut |done, failed| entry.file_with_callback_and_callback(&done, &failed)).into()
}

async fn children(folder: &FileSystemDirectoryEntry) -> Vec<FileSystemEntry> {
    let reader = folder.create_reader();
    let mut entries = Vec::new();
    // A folder is listed in batches, and an empty one ends it.
    loop {
        let batch = Promise::new(&mut |done, failed| {
            let _ = reader.read_entries_with_callback_and_callback(&done, &failed);
        });
        match JsFuture::from(batch).await.map(JsValue::unchecked_into::<Array>) {
            Ok(batch) if batch.length() > 0 => {
                entries.extend(batch.iter().map(JsValue::unchecked_into));
            }
            _ => return entries,
        }
    }
}
