//! What this browser keeps between visits, in IndexedDB.

use gloo::events::EventListener;
use js_sys::Promise;
use leptos::prelude::window;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{IdbDatabase, IdbObjectStore, IdbRequest, IdbTransactionMode};

const DATABASE: &str = "lakeplan";
const STORE: &str = "session";

/// `undefined` where nothing is kept.
pub async fn get(key: &str) -> Result<JsValue, JsValue> {
    outcome(&open().await?.get(&key.into())?).await
}

/// Writes all the entries or none.
pub async fn put(entries: &[(&str, JsValue)]) -> Result<(), JsValue> {
    let store = open().await?;
    for (key, value) in entries {
        store.put_with_key(value, &(*key).into())?;
    }
    committed(&store).await
}

pub async fn clear() -> Result<(), JsValue> {
    let store = open().await?;
    store.clear()?;
    committed(&store).await
}

async fn open() -> Result<IdbObjectStore, JsValue> {
    let request = window().indexed_db()?.ok_or(JsValue::NULL)?.open(DATABASE)?;
    let opening = request.clone();
    let _first_visit = EventListener::once(&request, "upgradeneeded", move |_| {
        let database = opening.result().map(JsValue::unchecked_into::<IdbDatabase>);
        let _ = database.and_then(|database| database.create_object_store(STORE));
    });
    let database: IdbDatabase = outcome(&request).await?.unchecked_into();
    let transaction = database.transaction_with_str_and_mode(STORE, IdbTransactionMode::Readwrite);
    // The connection stays until its transaction ends.
    database.close();
    transaction?.object_store(STORE)
}

async fn outcome(request: &IdbRequest) -> Result<JsValue, JsValue> {
    let settled = Promise::new(&mut |done, failed| {
        request.set_onsuccess(Some(&done));
        request.set_onerror(Some(&failed));
    });
    JsFuture::from(settled).await?;
    request.result()
}

/// A full disk shows only when the transaction ends.
async fn committed(store: &IdbObjectStore) -> Result<(), JsValue> {
    let settled = Promise::new(&mut |done, failed| {
        store.transaction().set_oncomplete(Some(&done));
        store.transaction().set_onabort(Some(&failed));
    });
    JsFuture::from(settled).await.map(drop)
}
