//! Graphviz's grammar, by recursive descent, down to nodes and edges with the attributes that mean something here.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::tokens::{Token, Tokens};
use crate::error::{Error, Result};

const MAX_NESTING: usize = 200;
/// This and the next are for all of a file's graphs together.
const MAX_NODES: usize = 1_000_000;
const MAX_EDGES: usize = 4_000_000;

const KNOWN_ATTRIBUTES: [&str; 9] =
    ["op", "opcode", "label", "forbidden", "live_out", "constants", "block", "operand", "order"];
const KEYWORDS: [&str; 6] = ["strict", "graph", "digraph", "subgraph", "node", "edge"];

/// Known attributes with their values and lines.
#[derive(Clone, Default)]
pub(super) struct Attributes(Vec<(&'static str, Rc<str>, usize)>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<(&str, usize)> {
        self.0.iter().find(|(known, ..)| *known == name).map(|(_, value, line)| (&**value, *line))
    }

    fn update(&mut self, newer: &Self) {
        self.0.retain(|(name, ..)| newer.get(name).is_none());
        self.0.extend(newer.0.iter().cloned());
    }
}

pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub attributes: Rc<Attributes>,
    pub line: usize,
}

/// One `digraph` of a file.
#[derive(Default)]
pub(super) struct Digraph {
    pub nodes: IndexMap<String, Attributes, FxBuildHasher>,
    pub edges: Vec<Edge>,
}

type NodeSet = IndexSet<usize, FxBuildHasher>;

/// The attributes that new nodes and edges start with.
#[derive(Clone, Default)]
struct Defaults {
    node: Attributes,
    edge: Attributes,
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    token: Token,
    graph: Digraph,
    subgraphs: FxHashMap<String, NodeSet>,
    /// Of the graphs before this one.
    earlier_nodes: usize,
    earlier_edges: usize,
}

/// The graphs of a file; there is at least one.
pub(super) fn parse(text: &str) -> Result<Vec<Digraph>> {
    let mut tokens = Tokens::new(text);
    let (graph, subgraphs, earlier_nodes, earlier_edges) = Default::default();
    let mut parser = Parser { token: tokens.next()?, tokens, graph, subgraphs, earlier_nodes, earlier_edges };
    let mut graphs = vec![parser.digraph()?];
    while parser.token != Token::End {
        graphs.push(parser.digraph()?);
    }
    Ok(graphs)
}

impl Parser<'_> {
    fn advance(&mut self) -> Result<Token> {
        Ok(std::mem::replace(&mut self.token, self.tokens.next()?))
    }

    fn skip_if(&mut self, wanted: bool) -> Result<bool> {
        if wanted {
            self.advance()?;
        }
        Ok(wanted)
    }

    fn mark(&mut self, mark: char) -> Result<bool> {
        self.skip_if(self.token == Token::Mark(mark))
    }

    fn keyword(&mut self, keyword: &str) -> Result<bool> {
        self.skip_if(self.token.is_keyword(keyword))
    }

    fn expected(&self, what: &str) -> Error {
        Error::input(format!("expected {what}, found {}", self.token.describe())).at_line(self.tokens.line)
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        self.mark(mark)?.then_some(()).ok_or_else(|| self.expected(&format!("`{mark}`")))
    }

    fn past_limit(&self, limit: usize, what: &str) -> Error {
        Error::unsupported(format!("the file has more than {limit} {what}")).at_line(self.tokens.line)
    }

    fn undirected(&self) -> Error {
        Error::input("the graph is undirected, and data flows one way")
            .at_line(self.tokens.line)
            .remedy("write `digraph`, with `->` from each value to its user")
    }

    fn name(&mut self) -> Result<String> {
        let (Token::Word(name) | Token::Text(name)) = &self.token else { return Err(self.expected("a name")) };
        let mut name = name.clone();
        self.advance()?;
        while self.mark('+')? {
            let Token::Text(more) = &self.token else { return Err(self.expected("a quoted string after `+`")) };
            name.push_str(more);
            self.advance()?;
        }
        Ok(name)
    }

    fn digraph(&mut self) -> Result<Digraph> {
        let strict = self.keyword("strict")?;
        if self.token.is_keyword("graph") {
            return Err(self.undirected());
        }
        if !self.keyword("digraph")? {
            return Err(self.expected("`digraph`").remedy("give a graph in Graphviz's DOT language"));
        }
        if self.token != Token::Mark('{') {
            self.name()?;
        }
        self.statements(Defaults::default(), 0)?;
        self.mark(';')?;
        self.subgraphs.clear();
        let mut graph = std::mem::take(&mut self.graph);
        self.earlier_nodes += graph.nodes.len();
        self.earlier_edges += graph.edges.len();
        if strict {
            let mut seen = rustc_hash::FxHashSet::default();
            graph.edges.retain(|edge| seen.insert((edge.from, edge.to)));
        }
        Ok(graph)
    }

    /// Reads `{ ... }`, and returns the nodes that it names.
    fn statements(&mut self, mut defaults: Defaults, depth: usize) -> Result<NodeSet> {
        if depth > MAX_NESTING {
            return Err(self.past_limit(MAX_NESTING, "levels of subgraphs"));
        }
        self.expect('{')?;
        let mut named = NodeSet::default();
        while !self.mark('}')? {
            if self.keyword("node")? {
                defaults.node.update(&self.attributes()?);
            } else if self.keyword("edge")? {
                defaults.edge.update(&self.attributes()?);
            } else if self.keyword("graph")? {
                self.attributes()?;
            } else if self.token == Token::End {
                return Err(self.expected("`}`"));
            } else if !self.mark(';')? {
                self.chain(&defaults, depth, &mut named)?;
            }
        }
        Ok(named)
    }

    /// Reads nodes or subgraphs, joined by any number of arrows, and their attributes.
    fn chain(&mut self, defaults: &Defaults, depth: usize, named: &mut NodeSet) -> Result<()> {
        let (line, is_subgraph) = (self.tokens.line, self.at_subgraph());
        let mut groups = vec![self.group(defaults, depth)?];
        while self.skip_if(self.token == Token::Arrow)? {
            groups.push(self.group(defaults, depth)?);
        }
        if self.token == Token::Line {
            return Err(self.undirected());
        }
        let given = self.attributes()?;
        if let ([nodes], false) = (&groups[..], is_subgraph) {
            nodes.iter().for_each(|&node| self.graph.nodes[node].update(&given));
        }
        let mut attributes = defaults.edge.clone();
        attributes.update(&given);
        let attributes = Rc::new(attributes);
        for (tails, heads) in groups.iter().zip(&groups[1..]) {
            if self.earlier_edges + self.graph.edges.len() + tails.len() * heads.len() > MAX_EDGES {
                return Err(self.past_limit(MAX_EDGES, "edges"));
            }
            let pairs = itertools::iproduct!(tails, heads);
            self.graph.edges.extend(pairs.map(|(&from, &to)| Edge { from, to, attributes: attributes.clone(), line }));
        }
        if depth > 0 {
            named.extend(groups.into_iter().flatten());
        }
        Ok(())
    }

    fn at_subgraph(&self) -> bool {
        self.token.is_keyword("subgraph") || self.token == Token::Mark('{')
    }

    /// Reads a subgraph, a list of nodes, or a graph's `name = value`, which holds no node.
    fn group(&mut self, defaults: &Defaults, depth: usize) -> Result<Vec<usize>> {
        if self.at_subgraph() {
            return self.subgraph(defaults, depth);
        }
        let mut nodes = Vec::new();
        loop {
            if KEYWORDS.iter().any(|keyword| self.token.is_keyword(keyword)) {
                return Err(self.expected("a node's name").remedy("put a name that is a keyword in double quotes"));
            }
            let name = self.name()?;
            if nodes.is_empty() && self.mark('=')? {
                self.name()?;
                return Ok(nodes);
            }
            while self.mark(':')? {
                self.name()?;
            }
            let entry = self.graph.nodes.entry(name);
            nodes.push(entry.index());
            entry.or_insert_with(|| defaults.node.clone());
            if self.earlier_nodes + self.graph.nodes.len() > MAX_NODES {
                return Err(self.past_limit(MAX_NODES, "nodes"));
            }
            if !self.mark(',')? {
                return Ok(nodes);
            }
        }
    }

    fn subgraph(&mut self, defaults: &Defaults, depth: usize) -> Result<Vec<usize>> {
        let name = if self.keyword("subgraph")? && self.token != Token::Mark('{') { Some(self.name()?) } else { None };
        let has_body = name.is_none() || self.token == Token::Mark('{');
        let nodes = if has_body { self.statements(defaults.clone(), depth + 1)? } else { NodeSet::default() };
        let Some(name) = name else { return Ok(nodes.into_iter().collect()) };
        let known = self.subgraphs.entry(name).or_default();
        known.extend(nodes);
        Ok(known.iter().copied().collect())
    }

    fn attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        while self.mark('[')? {
            while !self.mark(']')? {
                let (line, name) = (self.tokens.line, self.name()?);
                let value = if self.mark('=')? { self.name()? } else { "true".to_owned() };
                if let Some(known) = KNOWN_ATTRIBUTES.iter().find(|known| known.eq_ignore_ascii_case(&name)) {
                    attributes.update(&Attributes(vec![(known, value.into(), line)]));
                }
                if !self.mark(',')? {
                    self.mark(';')?;
                }
            }
        }
        Ok(attributes)
    }
}
