//! Places the tables of a join graph.
//!
//! Each connected group is arranged by stress majorisation, so that distance on the page follows
//! the number of joins between two tables. The groups are then packed in rows.

use std::collections::VecDeque;

/// The length of one join, with room for a label.
const HOP: f64 = 130.0;
/// The least room between two circles.
const GAP: f64 = 34.0;
const ROUNDS: usize = 30;
/// Spreads points evenly on a spiral.
const GOLDEN_ANGLE: f64 = 2.399_963;

pub type Point = [f64; 2];

/// A centre for each radius. `aspect` is the width over the height of the space to fill.
pub fn arrange(radii: &[f64], links: &[(usize, usize)], aspect: f64) -> Vec<Point> {
    let mut neighbours = vec![Vec::new(); radii.len()];
    for &(a, b) in links {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let mut seen = vec![false; radii.len()];
    let mut groups = Vec::new();
    for start in 0..radii.len() {
        if !seen[start] {
            let hops = hops_from(start, &neighbours);
            let mut members: Vec<_> = (0..radii.len()).filter(|n| hops[*n].is_some()).collect();
            members.sort_by_key(|node| hops[*node]);
            members.iter().for_each(|node| seen[*node] = true);
            let points = settle(&members, radii, &neighbours);
            groups.push((members, lay_flat(points)));
        }
    }
    groups.sort_by_key(|(members, _)| usize::MAX - members.len());
    pack(groups, radii.len(), aspect)
}

/// The least and the greatest corner.
pub fn bounds(points: &[Point]) -> (Point, Point) {
    let along = |axis: usize| points.iter().map(move |point| point[axis]);
    let corner = |pick: fn(f64, f64) -> f64| [0, 1].map(|a| along(a).reduce(pick).unwrap_or(0.0));
    (corner(f64::min), corner(f64::max))
}

fn hops_from(start: usize, neighbours: &[Vec<usize>]) -> Vec<Option<u32>> {
    let mut hops = vec![None; neighbours.len()];
    let mut queue = VecDeque::from([(start, 0)]);
    while let Some((node, distance)) = queue.pop_front() {
        if hops[node].is_none() {
            hops[node] = Some(distance);
            queue.extend(neighbours[node].iter().map(|next| (*next, distance + 1)));
        }
    }
    hops
}

fn settle(members: &[usize], radii: &[f64], neighbours: &[Vec<usize>]) -> Vec<Point> {
    let wanted_from = |node: &usize| {
        let hops = hops_from(*node, neighbours);
        members.iter().map(|other| HOP * f64::from(hops[*other].unwrap_or(0))).collect()
    };
    let wanted: Vec<Vec<f64>> = members.iter().map(wanted_from).collect();
    let on_spiral = |index: usize| {
        let (sin, cos) = (index as f64 * GOLDEN_ANGLE).sin_cos();
        [cos, sin].map(|part| part * HOP * (index as f64).sqrt())
    };
    let mut points: Vec<Point> = (0..members.len()).map(on_spiral).collect();
    for _ in 0..ROUNDS {
        for (node, wanted) in wanted.iter().enumerate().filter(|_| members.len() > 1) {
            points[node] = best_place(points[node], &points, wanted);
        }
    }
    let radii: Vec<_> = members.iter().map(|node| radii[*node]).collect();
    for _ in 0..ROUNDS / 2 {
        separate(&mut points, &radii);
    }
    points
}

/// The weighted mean of where each other table would have this one. Near tables count most.
fn best_place(from: Point, points: &[Point], wanted: &[f64]) -> Point {
    let (mut sum_x, mut sum_y, mut weights) = (0.0, 0.0, 0.0);
    // Written out, since the page is built for size and this loop runs a million times.
    let mut index = 0;
    while index < points.len() {
        let ([x, y], wanted) = (points[index], wanted[index]);
        let (across, down) = (from[0] - x, from[1] - y);
        let stretch = wanted / (across * across + down * down + 1e-9).sqrt();
        let weight = if wanted > 0.0 { 1.0 / (wanted * wanted) } else { 0.0 };
        sum_x += weight * (x + stretch * across);
        sum_y += weight * (y + stretch * down);
        (weights, index) = (weights + weight, index + 1);
    }
    [sum_x / weights, sum_y / weights]
}

fn separate(points: &mut [Point], radii: &[f64]) {
    for a in 0..points.len() {
        for b in 0..a {
            let least = radii[a] + radii[b] + GAP;
            if (points[a][0] - points[b][0]).abs() >= least {
                continue;
            }
            let ([across, down], distance) = offset(points[a], points[b]);
            let push = (least - distance).max(0.0) / 2.0;
            points[a] = [points[a][0] - push * across, points[a][1] - push * down];
            points[b] = [points[b][0] + push * across, points[b][1] + push * down];
        }
    }
}

/// The direction and the distance from one point to another.
pub fn offset(from: Point, to: Point) -> (Point, f64) {
    let (x, y) = (to[0] - from[0], to[1] - from[1]);
    let distance = (x * x + y * y).sqrt().max(1e-6);
    ([x / distance, y / distance], distance)
}

/// Turns a group so that its long side lies across, as screens do, and moves it to the origin.
fn lay_flat(points: Vec<Point>) -> Vec<Point> {
    let turned = |twelfths: u8| -> Vec<Point> {
        let (sin, cos) = (f64::from(twelfths) * std::f64::consts::PI / 12.0).sin_cos();
        let turned: Vec<_> =
            points.iter().map(|[x, y]| [x * cos - y * sin, x * sin + y * cos]).collect();
        let (low, _) = bounds(&turned);
        turned.iter().map(|[x, y]| [x - low[0], y - low[1]]).collect()
    };
    (0..12).map(turned).min_by_key(|points| bounds(points).1[1] as i64).unwrap_or_default()
}

fn pack(groups: Vec<(Vec<usize>, Vec<Point>)>, nodes: usize, aspect: f64) -> Vec<Point> {
    let size = |points: &[Point]| bounds(points).1.map(|side| side + 0.8 * HOP);
    let sizes = || groups.iter().map(|(_, points)| size(points));
    let area: f64 = sizes().map(|[width, height]| width * height).sum();
    let row_width = sizes().map(|[width, _]| width).fold((area * aspect).sqrt() * 1.1, f64::max);
    let mut centres = vec![[0.0; 2]; nodes];
    let (mut x, mut y, mut row_height) = (0.0, 0.0, 0.0f64);
    for ((members, points), [width, height]) in groups.iter().zip(sizes()) {
        if x + width > row_width {
            (x, y, row_height) = (0.0, y + row_height, 0.0);
        }
        for (node, point) in members.iter().zip(points) {
            centres[*node] = [x + point[0], y + point[1]];
        }
        (x, row_height) = (x + width, row_height.max(height));
    }
    centres
}
