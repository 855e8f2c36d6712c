//! A graph's shapes, and the camera that looks at them.

use std::collections::BTreeMap;

use lakeplan_planner::Name;
use lakeplan_planner::graph::JoinEdge;

use super::arrange::{Point, arrange, bounds, offset};
use crate::words;

/// Of the picture, in CSS pixels.
pub const HEIGHT: f64 = 340.0;
/// Room for labels at the picture's rim.
const MARGIN: Point = [60.0, 44.0];
const LABEL_CHARS: usize = 24;
/// About the size of one letter of a label.
const LETTER: Point = [7.0, 15.0];

#[derive(Clone, Default, PartialEq)]
pub struct Graph {
    /// Names and bytes, largest first.
    pub tables: Vec<(Name, u64)>,
    pub joins: Vec<JoinEdge>,
}

#[derive(Clone, PartialEq)]
pub struct Scene {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, PartialEq)]
pub struct Node {
    pub name: Name,
    pub centre: Point,
    pub radius: f64,
    pub label: String,
    pub text: String,
}

#[derive(Clone, PartialEq)]
pub struct Edge {
    /// Into [`Graph::joins`].
    pub index: usize,
    pub path: String,
    pub width: f64,
    pub text: String,
}

impl Scene {
    pub fn new(graph: &Graph) -> Self {
        let index: BTreeMap<_, _> = graph.tables.iter().map(|(name, _)| name).zip(0..).collect();
        let ends =
            |join: &JoinEdge| Some((*index.get(&join.left.table)?, *index.get(&join.right.table)?));
        let largest = graph.tables.iter().map(|(_, bytes)| *bytes).max().unwrap_or(0);
        let radius = |bytes| {
            8.0 + if largest > 0 { 28.0 * words::share(bytes, largest).sqrt() } else { 4.0 }
        };
        let radii: Vec<_> = graph.tables.iter().map(|(_, bytes)| radius(*bytes)).collect();
        let links: Vec<_> = graph.joins.iter().filter_map(ends).collect();
        let places = arrange(&radii, &links, 1.8).into_iter().zip(radii);
        let node = |((name, bytes), (centre, radius)): (&(Name, u64), _)| Node {
            name: name.clone(),
            centre,
            radius,
            label: shortened(name.last()),
            text: format!(
                "{name}: {}",
                if *bytes > 0 { words::bytes(*bytes) } else { "size unknown".into() }
            ),
        };
        let nodes: Vec<_> = graph.tables.iter().zip(places).map(node).collect();

        let mut drawn = BTreeMap::new();
        let edges = graph.joins.iter().enumerate().filter_map(|(index, join)| {
            let (from, to): (usize, usize) = ends(join)?;
            let earlier = drawn.entry((from, to)).and_modify(|count| *count += 1).or_insert(0);
            let queries = words::counted(join.queries, "query");
            Some(Edge {
                index,
                path: path(&nodes[from], &nodes[to], *earlier),
                width: 1.5 + 5.0 * join.score,
                text: format!("{} = {}: {queries}, score {:.2}", join.left, join.right, join.score),
            })
        });
        Scene { edges: edges.collect(), nodes }
    }

    pub fn fit(&self, width: f64) -> Camera {
        let corners =
            |node: &Node| [-1.0, 1.0].map(|side| node.centre.map(|at| at + side * node.radius));
        let (low, high) = bounds(&self.nodes.iter().flat_map(corners).collect::<Vec<_>>());
        let room = [width, HEIGHT];
        let [across, down] =
            [0, 1].map(|a| (room[a] - 1.5 * MARGIN[a]) / (high[a] - low[a]).max(1.0));
        let zoom = across.min(down).clamp(0.01, 1.3);
        Camera { zoom, origin: [0, 1].map(|a| (room[a] - zoom * (low[a] + high[a])) / 2.0) }
    }

    /// Which labels fit at this zoom without covering each other. Those of `first` tables and
    /// then of large ones win.
    pub fn labels(&self, zoom: f64, first: &[bool]) -> Vec<bool> {
        let mut order: Vec<_> = (0..self.nodes.len()).collect();
        order.sort_by_key(|index| first.get(*index) != Some(&true));
        let mut shown = vec![false; order.len()];
        let mut taken: Vec<(Point, f64)> = Vec::new();
        for index in order {
            let node = &self.nodes[index];
            let at = [node.centre[0] * zoom, (node.centre[1] + node.radius) * zoom];
            let reach = (node.label.chars().count() + 2) as f64 * LETTER[0] / 2.0;
            // Far out, labels keep their distance, so that the graph shows between them.
            let line = LETTER[1] * if zoom < 0.4 && shown.len() > 30 { 2.5 } else { 1.0 };
            let covers = |(other, other_reach): &(Point, f64)| {
                (at[0] - other[0]).abs() < reach + other_reach && (at[1] - other[1]).abs() < line
            };
            if !taken.iter().any(covers) {
                shown[index] = true;
                taken.push((at, reach));
            }
        }
        shown
    }
}

fn shortened(name: &str) -> String {
    match name.char_indices().nth(LABEL_CHARS) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    }
}

/// Further joins between the same tables bow out to either side, and a self-join is a loop.
fn path(from: &Node, to: &Node, earlier: u32) -> String {
    let ([x, y], [to_x, to_y]) = (from.centre, to.centre);
    if from.name == to.name {
        let size = 2.0 * from.radius + 24.0 + 12.0 * f64::from(earlier);
        return format!("M{x:.1} {y:.1}c-{size:.1} -{size:.1} {size:.1} -{size:.1} 0 0");
    }
    let ([across, down], _) = offset(from.centre, to.centre);
    let bow = 26.0 * f64::from(earlier.div_ceil(2)) * if earlier % 2 == 1 { 1.0 } else { -1.0 };
    let (via_x, via_y) = ((x + to_x) / 2.0 - down * bow, (y + to_y) / 2.0 + across * bow);
    format!("M{x:.1} {y:.1}Q{via_x:.1} {via_y:.1} {to_x:.1} {to_y:.1}")
}

#[derive(Clone, Copy, PartialEq)]
pub struct Camera {
    pub zoom: f64,
    /// Where the scene's origin lies in the picture.
    origin: Point,
}

impl Camera {
    pub fn panned(self, x: f64, y: f64) -> Self {
        Camera { origin: [self.origin[0] + x, self.origin[1] + y], ..self }
    }

    /// What lies under `at` stays there.
    pub fn zoomed(self, factor: f64, at: Point) -> Self {
        let zoom = (self.zoom * factor).clamp(0.01, 4.0);
        Camera { zoom, origin: [0, 1].map(|a| at[a] - (at[a] - self.origin[a]) * zoom / self.zoom) }
    }

    pub fn transform(self) -> String {
        format!("translate({:.1} {:.1}) scale({:.4})", self.origin[0], self.origin[1], self.zoom)
    }
}
