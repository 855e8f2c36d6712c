//! Files as rectangles, in a table whose columns `x` and `y` both run from 0 to [`SIDE`].

use leptos::prelude::*;

use crate::components::Picture;

pub const SIDE: u32 = 1000;

pub fn query([(left, right), (top, bottom)]: [(u32, u32); 2]) -> String {
    format!(
        "SELECT * FROM points WHERE x BETWEEN {left} AND {right} AND y BETWEEN {top} AND {bottom}"
    )
}

pub fn files(picture: &Picture) -> Option<impl IntoView + use<>> {
    let spans =
        |name| picture.columns.iter().find(|(column, _)| column.last() == name).map(|c| &c.1);
    let file = |((x, y), lit): ((&[f32; 2], &[f32; 2]), &bool)| {
        let [x, y, right, bottom] = [x[0], y[0], x[1], y[1]].map(|at| (at * SIDE as f32) as i32);
        view! {
            <rect class="file" class:read=*lit x=x y=y width={right - x} height={bottom - y} />
        }
    };
    Some(spans("x")?.iter().zip(spans("y")?).zip(&picture.lit).map(file).collect_view())
}
