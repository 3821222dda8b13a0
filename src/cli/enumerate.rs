//! `opsmith enumerate`: the convex subgraphs of a DOT file.

use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::ise::census::{self, ClassCount};
use crate::ise::{Bounds, Counts, Disconnected, DotFile, Ports};

/// Count, list or classify the convex subgraphs of a data-flow graph
#[derive(clap::Args)]
#[command(after_help = "Examples:
  opsmith enumerate graph.dot --ports 4,2 --json
  opsmith enumerate graph.dot --ports 3,1 --forbid load,store --classes")]
pub struct Arguments {
    /// A digraph in Graphviz's DOT language
    #[arg(value_name = "GRAPH.dot")]
    graph: PathBuf,
    /// The most inputs and outputs of a subgraph
    #[arg(long, value_name = "IN,OUT", default_value = "3,1")]
    ports: Ports,
    /// Operations to forbid, beside the nodes that the file marks
    #[arg(long, value_name = "OP,...", value_delimiter = ',')]
    forbid: Vec<String>,
    /// Leave out the disconnected subgraphs
    #[arg(long)]
    connected: bool,
    /// List the nodes of each subgraph
    #[arg(long)]
    list: bool,
    /// List the isomorphism classes, the most frequent first
    #[arg(long)]
    classes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Findings<'a> {
    nodes: usize,
    ports: Ports,
    #[serde(flatten)]
    counts: Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    list: Option<Vec<Vec<&'a str>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    classes: Option<Vec<ClassCount<'a>>>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let file = DotFile::read(&arguments.graph, &arguments.forbid)?;
    let disconnected = if arguments.connected { Disconnected::None } else { Disconnected::All };
    let bounds = Bounds { disconnected, ..Bounds::exact(arguments.ports) };
    let findings = Findings {
        nodes: file.graphs.iter().map(|graph| graph.names.len()).sum(),
        ports: arguments.ports,
        list: arguments.list.then(|| census::list(&file, &bounds)).transpose()?,
        classes: arguments.classes.then(|| census::classes(&file, &bounds)).transpose()?,
        counts: census::count(&file, &bounds)?,
    };
    if arguments.json {
        super::print(serde_json::to_string(&findings).map_err(Error::internal)? + "\n")
    } else {
        super::print(findings.to_string())
    }
}

impl std::fmt::Display for Findings<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Counts { subgraphs, connected } = self.counts;
        writeln!(f, "{subgraphs} subgraphs, {connected} connected, in {} nodes at ports {}", self.nodes, self.ports)?;
        self.list.iter().flatten().try_for_each(|names| writeln!(f, "{}", names.join(" ")))?;
        if let Some(classes) = &self.classes {
            writeln!(f, "{} classes\n{:>11}  {:>5}  pattern", classes.len(), "occurrences", "ports")?;
            for ClassCount { occurrences, inputs, outputs, pattern, .. } in classes {
                writeln!(f, "{occurrences:>11}  {:>5}  {pattern}", format!("{inputs},{outputs}"))?;
            }
        }
        Ok(())
    }
}
