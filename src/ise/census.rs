//! Counts, lists and classifies the subgraphs of a DOT file's graphs.

use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use serde::Serialize;

use super::classify::{Classes, Constants, Shape};
use super::dfg::{Operand, Vertex};
use super::dot::{DotFile, NamedGraph};
use super::enumerate::{Bounds, Counts, Subgraph, Visitor, enumerate};
use crate::error::{Error, Result};

/// The most nodes that the listed subgraphs, or the classes' examples, may have in all.
const MAX_LISTED_NODES: usize = 20_000_000;
/// What keeping a class costs for each of its nodes, in listed nodes.
const CLASS_WEIGHT: usize = 4;

/// One isomorphism class.
#[derive(Debug, Serialize)]
pub struct ClassCount<'a> {
    pub occurrences: u64,
    pub inputs: usize,
    pub outputs: usize,
    /// Its operations, as in `t0 = add(in0, in1); out0 = shl(t0, 2)`.
    pub pattern: String,
    /// The nodes of one occurrence.
    pub example: Vec<&'a str>,
}

/// Each subgraph as the names of its nodes, in an order that is the same in every run.
pub fn list<'a>(file: &'a DotFile, bounds: &Bounds) -> Result<Vec<Vec<&'a str>>> {
    let (room, mut all) = (Room::default(), Vec::new());
    for graph in &file.graphs {
        let mut listed = enumerate(&graph.dfg, bounds, || Lister { room: &room, listed: Vec::new() })?.visitor.listed;
        room.check("subgraphs")?;
        listed.sort_unstable();
        all.extend(listed.into_iter().map(|members| names(graph, members)));
    }
    Ok(all)
}

pub fn count(file: &DotFile, bounds: &Bounds) -> Result<Counts> {
    let mut counts = Counts::default();
    for graph in &file.graphs {
        counts.merge(enumerate(&graph.dfg, bounds, Counts::default)?.visitor);
    }
    Ok(counts)
}

/// The classes, the most frequent first.
pub fn classes<'a>(file: &'a DotFile, bounds: &Bounds) -> Result<Vec<ClassCount<'a>>> {
    let (room, mut all) = (Room::default(), Classes::default());
    for graph in &file.graphs {
        let sorter =
            || Sorter { graph, room: &room, members: Vec::new(), shape: Shape::default(), classes: Classes::default() };
        // Each thread would hold its own copy of most classes, and the limit would depend on their number.
        let found =
            crate::toolchain::thread_pool(1)?.install(|| enumerate(&graph.dfg, bounds, sorter))?.visitor.classes;
        room.check("classes")?;
        for (shape, occurrences) in found.into_vec() {
            all.entry(&shape, || describe(file, graph, &shape)).0.occurrences += occurrences;
        }
    }
    let mut classes: Vec<ClassCount> = all.into_vec().into_iter().map(|(_, class)| class).collect();
    classes.sort_by_key(|class| std::cmp::Reverse(class.occurrences));
    Ok(classes)
}

fn names(graph: &NamedGraph, members: impl IntoIterator<Item = Vertex>) -> Vec<&str> {
    members.into_iter().map(|member| graph.names[member as usize].as_str()).collect()
}

fn describe<'a>(file: &DotFile, graph: &'a NamedGraph, shape: &Shape) -> ClassCount<'a> {
    let (inputs, outputs) = (shape.inputs().collect_vec(), shape.outputs().collect_vec());
    let (mut values, mut statements, mut members) = (Vec::<String>::new(), Vec::new(), Vec::new());
    for (point, origin) in shape.origins().iter().enumerate() {
        values.push(match (*origin, inputs.binary_search(&point)) {
            (Operand::Constant(value), _) => value.to_string(),
            (_, Ok(input)) => format!("in{input}"),
            (Operand::Vertex(member), Err(_)) => {
                let name = match outputs.binary_search(&point) {
                    Ok(output) => format!("out{output}"),
                    Err(earlier_outputs) => format!("t{}", members.len() - earlier_outputs),
                };
                let operation = &file.operations[graph.dfg.node(member).label as usize];
                let operands = shape.operands(point).iter().map(|&operand| &values[operand as usize]).join(", ");
                statements.push(format!("{name} = {operation}({operands})"));
                members.push(member);
                name
            }
        });
    }
    let (pattern, example) = (statements.join("; "), names(graph, members));
    ClassCount { occurrences: 0, inputs: inputs.len(), outputs: outputs.len(), pattern, example }
}

/// How much of [`MAX_LISTED_NODES`] has been asked for.
#[derive(Default)]
struct Room(AtomicUsize);

impl Room {
    fn is_full(&self) -> bool {
        self.0.load(Ordering::Relaxed) > MAX_LISTED_NODES
    }

    fn take(&self, nodes: usize) {
        self.0.fetch_add(nodes, Ordering::Relaxed);
    }

    fn check(&self, what: &str) -> Result<()> {
        let error = Error::unsupported(format!("there are too many {what} to list"));
        (!self.is_full()).then_some(()).ok_or(error.remedy("use fewer ports or `--connected`, or only count them"))
    }
}

struct Lister<'a> {
    room: &'a Room,
    listed: Vec<Vec<Vertex>>,
}

impl Visitor for Lister<'_> {
    fn visit(&mut self, subgraph: Subgraph) {
        if !self.room.is_full() {
            let mut members = Vec::new();
            subgraph.write_members(&mut members);
            self.room.take(members.len());
            self.listed.push(members);
        }
    }

    fn merge(&mut self, later: Self) {
        self.listed.extend(later.listed);
    }
}

struct Sorter<'a> {
    graph: &'a NamedGraph,
    room: &'a Room,
    members: Vec<Vertex>,
    shape: Shape,
    classes: Classes<u64>,
}

impl Visitor for Sorter<'_> {
    fn visit(&mut self, subgraph: Subgraph) {
        if !self.room.is_full() {
            subgraph.write_members(&mut self.members);
            let (dfg, members) = (&self.graph.dfg, &self.members);
            self.shape.read(dfg, members, |member| dfg.escapes(member, members), Constants::Distinct);
            let occurrences = self.classes.entry(&self.shape, || 0).0;
            if *occurrences == 0 {
                self.room.take(CLASS_WEIGHT * self.shape.origins().len());
            }
            *occurrences += 1;
        }
    }

    fn merge(&mut self, later: Self) {
        for (shape, occurrences) in later.classes.into_vec() {
            *self.classes.entry(&shape, || 0).0 += occurrences;
        }
    }
}
