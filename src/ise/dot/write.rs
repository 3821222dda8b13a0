//! Writes the graphs of a program's blocks, one statement a line, for Graphviz to draw and for the reader beside it.

use itertools::Itertools;

use crate::alias::Analysis;
use crate::ir::{Function, Module, NodeId, Op};
use crate::ise::block::BlockGraph;
use crate::ise::dfg::{Operand, Role, Vertex};

/// One digraph with a cluster for each block of the user's functions. Only pure operations are not forbidden.
pub fn write_dot(module: &Module, analysis: &Analysis) -> String {
    let mut lines = vec!["digraph program {".to_owned(), "  node [shape=box];".to_owned()];
    let mut first = 0;
    for (symbol, function) in module.functions().filter(|(symbol, _)| !module.symbols[*symbol].runtime) {
        let (aliases, use_counts) = (analysis.of(function), function.use_counts());
        let role = |node: NodeId| if function.graph[node].op.is_pure() { Role::Pure } else { Role::Forbidden };
        for (id, block) in function.blocks.iter().filter(|(_, block)| !block.nodes.is_empty()) {
            let mut graph = BlockGraph::new(function, &block.nodes, &use_counts, role);
            graph.order(function, &aliases);
            let name = quoted(&format!("{} {id}", module.symbols[symbol].name));
            lines.push(format!("  subgraph cluster_{first} {{\n    label={name};\n    node [block={name}];"));
            for vertex in 0..graph.nodes.len() as Vertex {
                lines.extend(statements(module, function, &graph, vertex, first));
            }
            lines.push("  }".to_owned());
            first += graph.nodes.len() as Vertex;
        }
    }
    lines.join("\n") + "\n}\n"
}

/// The statements of one node and of the edges into it. Nodes are numbered from `first`.
fn statements(module: &Module, function: &Function, graph: &BlockGraph, vertex: Vertex, first: Vertex) -> Vec<String> {
    let (node, origin) = (&graph.nodes[vertex as usize], graph.origins[vertex as usize]);
    let (op, mut label) = match function.graph[origin].op {
        Op::Symbol(symbol) => ("input".to_owned(), format!("&{}", module.symbols[symbol].name)),
        _ if vertex < graph.first_operation => ("input".to_owned(), origin.to_string()),
        Op::Lookup(table) => (format!("{table:?}"), "lookup".to_owned()),
        op => (op.name().to_owned(), op.name().to_owned()),
    };
    let (mut edges, mut constants) = (Vec::new(), Vec::new());
    let edge = |from: Vertex, attributes: &str| format!("    n{} -> n{} [{attributes}];", first + from, first + vertex);
    for (place, operand) in node.operands.iter().enumerate() {
        match *operand {
            Operand::Vertex(from) => edges.push(edge(from, &format!("operand={place}"))),
            Operand::Constant(value) => {
                constants.push(format!("{place}={value}"));
                label += &if value.wrapping_add(4096) < 8192 {
                    format!(" {}", value as i32)
                } else {
                    format!(" {value:#x}")
                };
            }
        }
    }
    edges.extend(node.follows.iter().map(|&from| edge(from, "order=true, style=dashed")));
    let attributes = [
        Some(format!("op={}, label={}", quoted(&op), quoted(&label))),
        (!constants.is_empty()).then(|| format!("constants=\"{}\"", constants.join(" "))),
        (node.role == Role::Forbidden).then(|| "forbidden=true, color=gray".to_owned()),
        node.live_out.then(|| "live_out=true, peripheries=2".to_owned()),
    ];
    edges.insert(0, format!("    n{} [{}];", first + vertex, attributes.iter().flatten().join(", ")));
    edges
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
