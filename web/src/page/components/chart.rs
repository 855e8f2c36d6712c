//! A line over two axes, drawn with plotters on a canvas.

use lakeplan_planner::units::format_bytes;
use leptos::html::Canvas;
use leptos::prelude::*;
use plotters::coord::cartesian::Cartesian2d;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::{
    Circle, Color, IntoDrawingArea, IntoFont, PathElement, Polygon, RGBColor, Text,
};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters_canvas::CanvasBackend;
use web_sys::{HtmlCanvasElement, MouseEvent};

use crate::screen::Screen;

/// Around the plot, in CSS pixels.
const LEFT: f64 = 62.0;
const RIGHT: f64 = 26.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 26.0;

#[derive(Clone, Default, PartialEq)]
pub struct Plot {
    pub x: Axis,
    pub y: Axis,
    pub line: Vec<(f64, f64)>,
    pub marker: Option<(f64, f64)>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Axis {
    low: f64,
    high: f64,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Ticks fall on round multiples of `unit`.
    pub fn new(low: f64, high: f64, unit: f64, label: impl Fn(f64) -> String) -> Self {
        let high = high.max(low + unit);
        let rough = (high - low) / unit / 4.0;
        let power = 10f64.powf(rough.log10().floor());
        let round = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough);
        let step = round.unwrap_or(10.0) * power * unit;
        let steps = (low / step).ceil() as i64..=(high / step).floor() as i64;
        let ticks = steps.map(|count| count as f64 * step).map(|at| (at, label(at)));
        Axis { low, high, ticks: ticks.collect() }
    }

    pub fn bytes(low: f64, high: f64) -> Self {
        let unit = 1024f64.powf(((high - low).max(1.0).log2() / 10.0).floor());
        let sign = |at: f64| if at < 0.0 { "−" } else { "" };
        Axis::new(low, high, unit, |at| format!("{}{}", sign(at), format_bytes(at.abs() as u64)))
    }
}

/// `label` says in words what the chart shows. `on_pick` gets the x of a click.
#[component]
pub fn Chart(
    #[prop(into)] plot: Signal<Plot>,
    #[prop(into)] label: Signal<String>,
    #[prop(optional, into)] on_pick: Option<Callback<f64>>,
) -> impl IntoView {
    let canvas = NodeRef::<Canvas>::new();
    let screen = expect_context::<Screen>();
    // Measuring makes the browser lay the page out, which a moving slider must not wait for.
    let surface = Memo::new(move |_| {
        screen.changed.track();
        Surface::measure(&canvas.get()?)
    });
    Effect::new(move || _ = plot.with(|plot| surface.get()?.draw(canvas.get()?, plot)));
    let pick = move |event: MouseEvent| {
        if let (Some(on_pick), Some(surface)) = (on_pick, surface.get_untracked()) {
            let share = (f64::from(event.offset_x()) - LEFT) / (surface.width - LEFT - RIGHT);
            on_pick
                .run(plot.with_untracked(|plot| plot.x.low + share * (plot.x.high - plot.x.low)));
        }
    };
    view! { <canvas class="chart" node_ref=canvas role="img" aria-label=label on:click=pick /> }
}

/// The canvas's size, and the colours that the style sheet gives it.
#[derive(Clone, Copy, PartialEq)]
struct Surface {
    width: f64,
    height: f64,
    density: f64,
    text: RGBColor,
    grid: RGBColor,
    line: RGBColor,
}

impl Surface {
    fn measure(canvas: &HtmlCanvasElement) -> Option<Self> {
        let style = window().get_computed_style(canvas).ok()??;
        let colour = |property| {
            let text = style.get_property_value(property).ok()?;
            let mut channels = text.split(['(', ',', ')']).filter_map(|c| c.trim().parse().ok());
            Some(RGBColor(channels.next()?, channels.next()?, channels.next()?))
        };
        Some(Surface {
            width: canvas.client_width().into(),
            height: canvas.client_height().into(),
            density: window().device_pixel_ratio(),
            text: colour("color")?,
            grid: colour("border-top-color")?,
            line: colour("caret-color")?,
        })
    }

    fn draw(self, canvas: HtmlCanvasElement, plot: &Plot) -> Option<()> {
        let px = |length: f64| (length * self.density).round() as i32;
        canvas.set_width(px(self.width) as u32);
        canvas.set_height(px(self.height) as u32);
        let root = CanvasBackend::with_canvas_object(canvas)?.into_drawing_area();
        let (Plot { x, y, .. }, floor) = (plot, px(self.height - BOTTOM));
        let area = root.apply_coord_spec(Cartesian2d::<RangedCoordf64, RangedCoordf64>::new(
            x.low..x.high,
            y.low..y.high,
            (px(LEFT)..px(self.width - RIGHT), floor..px(TOP)),
        ));
        let font = ("system-ui", 12.0 * self.density).into_font().color(&self.text);
        let rule = self.grid.stroke_width(px(1.0) as u32);
        for (at, label) in &y.ticks {
            area.draw(&PathElement::new([(x.low, *at), (x.high, *at)], rule)).ok()?;
            let place = (px(LEFT - 8.0), area.map_coordinate(&(x.low, *at)).1);
            let style = font.pos(Pos::new(HPos::Right, VPos::Center));
            root.draw(&Text::new(label.as_str(), place, style)).ok()?;
        }
        for (at, label) in &x.ticks {
            let place = (area.map_coordinate(&(*at, y.low)).0, floor + px(9.0));
            let style = font.pos(Pos::new(HPos::Center, VPos::Top));
            root.draw(&Text::new(label.as_str(), place, style)).ok()?;
        }

        let (first, last) = plot.line.first().zip(plot.line.last())?;
        let shade = [plot.line.as_slice(), &[(last.0, 0.0), (first.0, 0.0)]].concat();
        area.draw(&Polygon::new(shade, self.line.mix(0.13))).ok()?;
        let stroke = self.line.stroke_width(px(2.0) as u32);
        area.draw(&PathElement::new(plot.line.as_slice(), stroke)).ok()?;
        let marker = plot.marker?;
        let drop_line = self.line.stroke_width(px(1.0) as u32);
        area.draw(&PathElement::new([(marker.0, y.low), marker], drop_line)).ok()?;
        area.draw(&Circle::new(marker, px(6.0), self.line.filled())).ok()
    }
}
