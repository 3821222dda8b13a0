//! Works out the boxes and curves that show an instruction's graph. The page's template writes them as SVG.

mod layout;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use self::layout::{Layout, layout};
use crate::explore::{GraphNode, NodeKind};
use crate::ir::Op;

const LETTER_WIDTH: f64 = 7.4;
const BOX_HEIGHT: f64 = 22.0;
const LAYER_HEIGHT: f64 = 46.0;
const MARGIN: f64 = 4.0;

struct Node {
    label: String,
    /// Its class in the style sheet.
    kind: Json,
    operands: Vec<usize>,
    is_commutative: bool,
}

pub fn drawing(graph: &[GraphNode]) -> Json {
    let nodes = shown(graph);
    let widths =
        nodes.iter().map(|node| (LETTER_WIDTH * node.label.chars().count() as f64 + 16.0).round()).collect_vec();
    let edges = nodes.iter().enumerate().flat_map(|(to, node)| node.operands.iter().map(move |&from| (from, to)));
    let Layout { places, routes, width, layers } = layout(&widths, &edges.collect_vec());
    let top = |node: usize| (MARGIN + places[node].0.round(), MARGIN + LAYER_HEIGHT * places[node].1 as f64);

    let mut curves = Vec::new();
    for entering in routes.chunk_by(|a, b| a.last() == b.last()) {
        let (to, mut entering) = (entering[0][entering[0].len() - 1], entering.iter().collect_vec());
        // Operands enter from left to right, unless their order means nothing.
        if nodes[to].is_commutative {
            entering.sort_by(|a, b| top(a[a.len() - 2]).0.total_cmp(&top(b[b.len() - 2]).0));
        }
        for (port, route) in entering.iter().enumerate() {
            let shift = (widths[to] * ((port as f64 + 1.0) / (entering.len() as f64 + 1.0) - 0.5)).round();
            let step = |(&from, &next): (&usize, &usize)| {
                let ((x, y), (mut next_x, next_y)) = (top(from), top(next));
                next_x += if next == to { shift } else { 0.0 };
                let (start, middle) = (y + BOX_HEIGHT, (y + BOX_HEIGHT + next_y) / 2.0);
                let (end, through) = if next == to { (next_y - 5.0, 5.0) } else { (next_y, BOX_HEIGHT) };
                format!("M{x} {start}C{x} {middle} {next_x} {} {next_x} {end}v{through}", (middle + end) / 2.0 - 6.0)
            };
            curves.push(route.iter().tuple_windows().map(step).join(""));
        }
    }
    let boxes = nodes.iter().zip(&widths).enumerate().map(|(index, (node, width))| {
        json!({ "label": node.label, "kind": node.kind, "x": top(index).0, "y": top(index).1, "width": width })
    });
    json!({
        "width": (width + 2.0 * MARGIN).ceil(),
        "height": LAYER_HEIGHT * (layers - 1) as f64 + BOX_HEIGHT + 2.0 * MARGIN,
        "box_height": BOX_HEIGHT,
        "boxes": boxes.collect_vec(),
        "curves": curves,
    })
}

/// Each result gets a box. A constant that is the second of two operands joins its user's label; any other is
/// repeated beside each user.
fn shown(graph: &[GraphNode]) -> Vec<Node> {
    let plain =
        |label: &str, kind: Json, operands| Node { label: label.to_owned(), kind, operands, is_commutative: false };
    let (mut nodes, mut places) = (Vec::new(), Vec::<Option<usize>>::new());
    for node in graph {
        let earlier = node.operands.iter().filter(|&&operand| operand < places.len());
        let (mut label, mut operands) = (node.label.clone(), Vec::new());
        for (position, &operand) in earlier.enumerate() {
            match places[operand] {
                Some(place) => operands.push(place),
                None if position == 1 && node.operands.len() == 2 => {
                    label = format!("{label} {}", graph[operand].label)
                }
                None => {
                    operands.push(nodes.len());
                    nodes.push(plain(&graph[operand].label, json!(NodeKind::Constant), Vec::new()));
                }
            }
        }
        let is_shown = node.kind != NodeKind::Constant || node.output.is_some();
        places.push(is_shown.then_some(nodes.len()));
        let is_commutative = Op::ARITHMETIC.iter().any(|(op, name)| *name == node.label && op.is_commutative());
        nodes.extend(is_shown.then(|| Node { is_commutative, ..plain(&label, json!(node.kind), operands) }));
        let result = node.output.as_ref().map(|output| plain(output, json!("output"), vec![nodes.len() - 1]));
        nodes.extend(result);
    }
    nodes
}
