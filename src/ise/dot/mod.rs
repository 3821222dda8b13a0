//! Data-flow graphs as DOT files: reading the dialects that other tools write, and writing a program's blocks.

mod parse;
mod tokens;
mod write;

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};

use self::parse::{Attributes, Digraph, Edge};
pub use self::write::write_dot;
use super::dfg::{Dfg, DfgNode, Operand, Role, Vertex};
use crate::error::{Error, Result};
use crate::ir::Op;

/// Other tools' names for commutative operations.
const COMMUTATIVE: [&str; 8] = ["mult", "min", "max", "nand", "nor", "xnor", "+", "*"];

/// A graph takes a bit for each pair of its nodes, and a file's graphs are all held at once.
const MAX_PAIRS: usize = 3 * Dfg::MAX_NODES * Dfg::MAX_NODES;

/// A graph of a DOT file.
pub struct NamedGraph {
    pub dfg: Dfg,
    /// Each vertex's name in the file.
    pub names: Vec<String>,
}

/// What a DOT file holds: a graph for each `digraph`, and for each value of its nodes' `block` attribute.
pub struct DotFile {
    pub graphs: Vec<NamedGraph>,
    /// The operation of each label, in lower case.
    pub operations: IndexSet<String>,
}

/// The nodes of one graph, and their names.
type Block = (Vec<DfgNode>, Vec<String>);

impl DotFile {
    /// Reads a file. Nodes whose operation is in `forbid` are forbidden, beside those that the file marks.
    pub fn read(path: &Path, forbid: &[String]) -> Result<Self> {
        let bytes = crate::text::read_bytes(path)?;
        // Graphviz also takes Latin-1. A zero byte is a sign of UTF-16 or of no text at all.
        let is_latin1 = std::str::from_utf8(&bytes).is_err() && !bytes.contains(&0);
        let text =
            if is_latin1 { bytes.into_iter().map(char::from).collect() } else { crate::text::decode(bytes, path)? };
        Self::parse(&text, forbid).map_err(|error| error.in_file(path))
    }

    pub fn parse(text: &str, forbid: &[String]) -> Result<Self> {
        let mut file = Self { graphs: Vec::new(), operations: IndexSet::new() };
        let forbid: Vec<String> = forbid.iter().map(|name| name.trim().to_lowercase()).collect();
        let mut blocks = Vec::new();
        for digraph in parse::parse(text)? {
            blocks.extend(file.blocks(&digraph, &forbid)?);
        }
        let pairs = |(nodes, _): &Block| nodes.len().min(Dfg::MAX_NODES).pow(2);
        if blocks.iter().map(pairs).sum::<usize>() > MAX_PAIRS {
            return Err(
                Error::unsupported("the graphs are too large for one file").remedy("give each a file of its own")
            );
        }
        for (nodes, names) in blocks {
            file.graphs.push(NamedGraph { dfg: Dfg::new(nodes)?, names });
        }
        match forbid.iter().find(|name| !file.operations.contains(*name)) {
            Some(name) => Err(Error::input(format!("no node has the operation `{name}` to forbid"))
                .suggest(name, file.operations.iter().map(String::as_str).take(100))),
            None => Ok(file),
        }
    }

    fn blocks(&mut self, digraph: &Digraph, forbid: &[String]) -> Result<Vec<Block>> {
        let block = |node: usize| digraph.nodes[node].get("block").map(|(block, _)| block);
        let mut incoming: Vec<Vec<&Edge>> = vec![Vec::new(); digraph.nodes.len()];
        let mut is_read = vec![false; digraph.nodes.len()];
        for edge in &digraph.edges {
            if block(edge.from) != block(edge.to) {
                let remedy = "give both ends the same `block`, or drop that attribute";
                return Err(Error::input("the edge joins two blocks").at_line(edge.line).remedy(remedy));
            }
            incoming[edge.to].push(edge);
            is_read[edge.from] |= !flag(&edge.attributes, "order")?;
        }
        let mut blocks: IndexMap<Option<&str>, Block> = IndexMap::new();
        let mut vertices = vec![0; digraph.nodes.len()];
        for node in topological_order(digraph)? {
            let (name, attributes) = (node_name(digraph, node), &digraph.nodes[node]);
            let operation = operation(name, attributes);
            let forbidden = flag(attributes, "forbidden")? || forbid.contains(&operation);
            let mut made = DfgNode {
                commutative: is_commutative(&operation),
                label: self.operations.insert_full(operation).0 as u64,
                role: if forbidden { Role::Forbidden } else { Role::Pure },
                live_out: flag(attributes, "live_out")? || !is_read[node],
                ..DfgNode::default()
            };
            connect(&mut made, attributes, &incoming[node], &vertices)?;
            let (nodes, names) = blocks.entry(block(node)).or_default();
            vertices[node] = nodes.len() as Vertex;
            nodes.push(made);
            names.push(name.to_owned());
        }
        Ok(blocks.into_values().collect())
    }
}

fn node_name(digraph: &Digraph, node: usize) -> &str {
    digraph.nodes.get_index(node).map_or("", |(name, _)| name)
}

/// Gives `node` its operands: the numbered ones in their places, and the rest in the order of the file.
fn connect(node: &mut DfgNode, attributes: &Attributes, edges: &[&Edge], vertices: &[Vertex]) -> Result<()> {
    let number = |text: &str, line: usize| {
        text.trim().parse::<u32>().map_err(|_| Error::input(format!("`{text}` is not a whole number")).at_line(line))
    };
    let mut operands = Vec::new();
    for edge in edges {
        if !flag(&edge.attributes, "order")? {
            let place = edge.attributes.get("operand").and_then(|(place, _)| place.trim().parse().ok());
            operands.push((place.unwrap_or(u32::MAX), Operand::Vertex(vertices[edge.from])));
        } else if node.role == Role::Forbidden {
            node.follows.push(vertices[edge.from]);
        } else {
            let remedy = "mark that node `forbidden=true`, or drop `order`";
            return Err(Error::input("an `order` edge must lead to a forbidden node")
                .at_line(edge.line)
                .remedy(remedy));
        }
    }
    if let Some((constants, line)) = attributes.get("constants") {
        for constant in constants.split_whitespace() {
            let (place, value) = constant.split_once('=').unwrap_or(("1", constant));
            operands.push((number(place, line)?, Operand::Constant(number(value, line)?)));
        }
    }
    operands.sort_by_key(|(place, _)| *place);
    node.operands = operands.into_iter().map(|(_, operand)| operand).collect();
    Ok(())
}

fn flag(attributes: &Attributes, name: &str) -> Result<bool> {
    let Some((value, line)) = attributes.get(name) else { return Ok(false) };
    match value.trim().to_lowercase().as_str() {
        "true" | "yes" => Ok(true),
        "false" | "no" | "" => Ok(false),
        number => number.parse::<i64>().map(|number| number != 0).map_err(|_| {
            Error::input(format!("`{name}` is `{value}`")).at_line(line).remedy("write true or false, or 1 or 0")
        }),
    }
}

/// The operation that an attribute gives, or else the name without its numbering, as in `N7_zext` or `MUL_1`.
fn operation(name: &str, attributes: &Attributes) -> String {
    let given = ["op", "opcode", "label"].into_iter().find_map(|attribute| attributes.get(attribute));
    let from_name = || {
        let word = name.rsplit('_').find(|word| word.chars().any(char::is_alphabetic));
        word.unwrap_or("").trim_end_matches(|letter: char| letter.is_ascii_digit())
    };
    given.map(|(text, _)| text.trim()).filter(|text| *text != "\\N").unwrap_or_else(from_name).to_lowercase()
}

fn is_commutative(operation: &str) -> bool {
    COMMUTATIVE.contains(&operation)
        || Op::ARITHMETIC.iter().any(|(op, name)| *name == operation && op.is_commutative())
}

/// The nodes with producers first, or an error that spells out a cycle.
fn topological_order(digraph: &Digraph) -> Result<Vec<usize>> {
    let mut graph = DiGraph::<(), usize>::with_capacity(digraph.nodes.len(), digraph.edges.len());
    digraph.nodes.iter().for_each(|_| _ = graph.add_node(()));
    graph.extend_with_edges(digraph.edges.iter().map(|edge| (edge.from as u32, edge.to as u32, edge.line)));
    if digraph.edges.iter().all(|edge| edge.from < edge.to) {
        return Ok((0..digraph.nodes.len()).collect());
    }
    if let Ok(order) = petgraph::algo::toposort(&graph, None) {
        return Ok(order.into_iter().map(NodeIndex::index).collect());
    }
    let mut component = vec![0; digraph.nodes.len()];
    for (index, nodes) in petgraph::algo::kosaraju_scc(&graph).iter().enumerate() {
        nodes.iter().for_each(|node| component[node.index()] = index);
    }
    let closing = digraph.edges.iter().find(|edge| component[edge.from] == component[edge.to]);
    let closing = closing.ok_or_else(|| Error::internal("a graph with no cycle has no order"))?;
    let (start, goal) = (NodeIndex::new(closing.to), NodeIndex::new(closing.from));
    let path = petgraph::algo::astar(&graph, start, |node| node == goal, |_| 1, |_| 0).unwrap_or_default().1;
    let mut names: Vec<&str> = [goal].iter().chain(&path).map(|node| node_name(digraph, node.index())).collect();
    if names.len() > 12 {
        names.splice(8..names.len() - 2, ["..."]);
    }
    let kind = if start == goal { "a self-edge, which is a cycle" } else { "a cycle" };
    Err(Error::input(format!("the graph has {kind}: {}", names.iter().join(" -> ")))
        .at_line(closing.line)
        .remedy("a data-flow graph is acyclic: cut each value that a loop carries into an input and a `live_out` node"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edges(text: &str) -> Vec<String> {
        let file = DotFile::parse(text, &[]).unwrap();
        let NamedGraph { dfg, names } = &file.graphs[0];
        let edges = dfg.nodes().iter().zip(names).flat_map(|(node, to)| node.sources().map(move |from| (from, to)));
        edges.map(|(from, to)| format!("{}>{to}", names[from as usize])).sorted().collect()
    }

    fn error(text: &str) -> String {
        DotFile::parse(text, &[]).err().unwrap().to_string()
    }

    #[test]
    fn the_whole_grammar_is_read() {
        let text = r#"/* a */ STRICT DiGraph "g" { size = "1,2"; # b
            graph [a=b][c=d] a:p:n -> {b; "c" + "d"} -> <<i>e</i>> [w=-.5, x] // c
            subgraph s { f, é } -1.5 -> subgraph s; a -> b "q\"" -> "node" }"#;
        assert_eq!(edges(text), ["-1.5>f", "-1.5>é", "a>b", "a>cd", "b><i>e</i>", "cd><i>e</i>", "q\">node"]);
    }

    #[test]
    fn the_operation_is_found_in_each_dialect() {
        let text = "digraph { a [op=add, label=x]; b [opcode=SUB]; 1 [label = Mul ]; N7_zext; ADD_1; op12 }";
        let operations = DotFile::parse(text, &[]).unwrap().operations;
        assert_eq!(operations.iter().collect_vec(), ["add", "sub", "mul", "zext", "op"]);
    }

    #[test]
    fn defaults_end_with_their_subgraph() {
        let file = DotFile::parse("digraph { a { node [forbidden=1] a b c [forbidden=no] } d }", &[]).unwrap();
        let forbidden = file.graphs[0].dfg.nodes().iter().map(|node| node.role == Role::Forbidden);
        assert_eq!(forbidden.collect_vec(), [false, true, false, false]);
    }

    #[test]
    fn faults_are_named_with_their_line() {
        assert!(
            error("digraph {\nx -> a\na -> b -> c\nc -> a }")
                .starts_with("line 3: the graph has a cycle: a -> b -> c -> a")
        );
        assert!(
            error("digraph {\n\na -> a }").starts_with("line 3: the graph has a self-edge, which is a cycle: a -> a")
        );
        assert!(error("graph { a -- b }").contains("undirected"));
        assert!(error("digraph {\na [forbidden=maybe] }").starts_with("line 2: `forbidden` is `maybe`"));
        assert!(error("digraph { a -> ").contains("expected a name, found the end of the file"));
        assert!(error(&format!("digraph {}", "{".repeat(1000))).contains("levels of subgraphs"));
    }

    #[test]
    fn the_limits_hold_for_a_file_as_a_whole() {
        let nodes = |prefix: char, count: usize| (0..count).map(|index| format!("{prefix}{index}")).join(" ");
        let dense = format!("digraph {{ {{ {} }} -> {{ {} }} }}", nodes('a', 1500), nodes('b', 1500));
        assert!(error(&dense.repeat(2)).contains("more than 4000000 edges"));
        assert!(error(&format!("digraph {{ {} }}", nodes('a', 45_000)).repeat(4)).contains("too large for one file"));
    }

    #[test]
    fn mangled_text_never_panics() {
        let text: Vec<char> =
            "digraph g { node [op=\"a\\\"é\"] a:b -> {c, d} -> <x<y>> [operand=1] /* c */ }".chars().collect();
        let mut random = fastrand::Rng::with_seed(5);
        let accepted = (0..20_000).filter(|_| {
            let mut mangled = text.clone();
            (0..3).for_each(|_| mangled[random.usize(..text.len())] = text[random.usize(..text.len())]);
            DotFile::parse(&String::from_iter(mangled), &[]).is_ok()
        });
        assert!((1..20_000).contains(&accepted.count()));
    }
}
