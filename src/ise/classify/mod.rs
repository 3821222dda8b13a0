//! Sorts subgraphs into isomorphism classes: a structural hash finds the bucket, and Ullmann's algorithm confirms.

mod shape;
mod ullmann;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::shape::{Constants, Shape};

/// Isomorphism classes in order of first appearance, each with a `T`.
pub struct Classes<T> {
    classes: Vec<(Shape, T)>,
    buckets: FxHashMap<u64, SmallVec<[u32; 1]>>,
    mapping: Vec<u32>,
}

impl<T> Default for Classes<T> {
    fn default() -> Self {
        Self { classes: Vec::new(), buckets: FxHashMap::default(), mapping: Vec::new() }
    }
}

impl<T> Classes<T> {
    /// The class of `shape`, made by `new` if there was none, and for each point of the class's first shape, the
    /// point of `shape` that plays its part.
    pub fn entry(&mut self, shape: &Shape, new: impl FnOnce() -> T) -> (&mut T, &[u32]) {
        let bucket = self.buckets.entry(shape.hash()).or_default();
        let known =
            bucket.iter().find(|&&class| ullmann::map(&self.classes[class as usize].0, shape, &mut self.mapping));
        let class = known.map_or(self.classes.len(), |&class| class as usize);
        if class == self.classes.len() {
            bucket.push(class as u32);
            self.classes.push((shape.clone(), new()));
            self.mapping.clear();
            self.mapping.extend(0..shape.len() as u32);
        }
        (&mut self.classes[class].1, &self.mapping)
    }

    /// Each class's first shape, with its `T`.
    pub fn into_vec(self) -> Vec<(Shape, T)> {
        self.classes
    }
}

#[cfg(test)]
mod tests {
    use petgraph::graph::DiGraph;

    use super::*;
    use crate::ise::enumerate::tests::{Listing, random_dfg};
    use crate::ise::{Bounds, Dfg, Ports, Vertex, enumerate};

    /// The subgraph with its inputs, and with a node on each edge that tells the operand, where order matters.
    fn plain_graph(dfg: &Dfg, members: &[Vertex]) -> DiGraph<(u64, bool), ()> {
        let mut graph = DiGraph::new();
        let mut places = FxHashMap::default();
        for &member in members {
            let node = dfg.node(member);
            let place = graph.add_node((node.label, dfg.escapes(member, members)));
            places.insert(member, place);
            for (operand, source) in (0..).zip(node.sources()) {
                let source = *places.entry(source).or_insert_with(|| graph.add_node((100, false)));
                let edge = graph.add_node((if node.commutative { 200 } else { 300 + operand }, false));
                graph.extend_with_edges([(source, edge), (edge, place)]);
            }
        }
        graph
    }

    #[test]
    fn classes_agree_with_petgraph() {
        let mut random = fastrand::Rng::with_seed(11);
        let (mut alike, mut unlike) = (0, 0);
        for _ in 0..40 {
            let dfg = random_dfg(&mut random, 26, false);
            let bounds = Bounds::exact(Ports { inputs: 4, outputs: 3 });
            let mut listing = enumerate(&dfg, &bounds, Listing::default).unwrap().visitor.0;
            listing.retain(|(members, _)| members.len() <= 4);
            random.shuffle(&mut listing);
            let (mut classes, mut shape, mut seen) = (Classes::default(), Shape::default(), Vec::new());
            for (index, (members, _)) in listing.iter().take(150).enumerate() {
                shape.read(&dfg, members, |member| dfg.escapes(member, members), Constants::Distinct);
                let (class, graph) = (*classes.entry(&shape, || index).0, plain_graph(&dfg, members));
                for (other_class, other_graph, other_shape) in &seen {
                    let same = petgraph::algo::is_isomorphic_matching(&graph, other_graph, |a, b| a == b, |_, _| true);
                    assert_eq!(class == *other_class, same, "{shape:?} and {other_shape:?}");
                    // Without the colours' help, so that the search itself is tested.
                    let [a, b] = [&shape, other_shape].map(Shape::coloured_by_label);
                    assert_eq!(ullmann::map(&a, &b, &mut Vec::new()), same, "{a:?} and {b:?}");
                    *if same { &mut alike } else { &mut unlike } += 1;
                }
                seen.push((class, graph, shape.clone()));
            }
        }
        assert!(alike > 500 && unlike > 500, "{alike} pairs alike, {unlike} not");
    }
}
