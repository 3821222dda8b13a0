//! The program while it is optimised: which functions can run, and how passes are applied to them in parallel.

use cranelift_entity::SecondaryMap;
use rayon::prelude::*;

use super::target::Target;
use super::{Options, Outcome, Pass, Remark, simplify};
use crate::alias;
use crate::error::Result;
use crate::ir::{Function, Line, Module, Op, SymbolId};

/// A smaller program may grow as if it had this many instructions.
const TINY_PROGRAM: u64 = 1536;

/// A pass over one function. It returns whether the function needs cleaning up.
pub type FunctionPass = fn(&mut Function, &mut Context) -> bool;

/// What a pass may know beside its function, and where it leaves its remarks.
pub struct Context<'a> {
    pub target: &'a Target,
    /// The module's symbols and data. The bodies of its functions are not to be read.
    pub module: &'a Module,
    pub aliases: &'a alias::Analysis,
    /// The function's own symbol.
    pub symbol: SymbolId,
    pub options: &'a Options,
    pass: Pass,
    remarks: Vec<Remark>,
}

impl Context<'_> {
    pub fn done(&mut self, line: Line, text: impl Into<String>) {
        self.remark(line, Outcome::Done, text);
    }

    pub fn missed(&mut self, line: Line, text: impl Into<String>) {
        self.remark(line, Outcome::Missed, text);
    }

    fn remark(&mut self, line: Line, outcome: Outcome, text: impl Into<String>) {
        let repeated = |last: &Remark| (last.line, last.pass, last.outcome) == (line, self.pass, outcome);
        if line.number > 0 && !self.module.symbols[self.symbol].runtime && !self.remarks.last().is_some_and(repeated) {
            self.remarks.push(Remark { line, pass: self.pass, outcome, text: text.into() });
        }
    }

    /// Names the pass that the next remarks are from.
    pub fn begin(&mut self, pass: Pass) {
        self.pass = pass;
    }

    /// Runs `pass` unless it is turned off, and cleans up after it. Returns whether it changed anything.
    pub fn apply(
        &mut self,
        pass: Pass,
        function: &mut Function,
        run: impl FnOnce(&mut Function, &mut Self) -> bool,
    ) -> Result<bool> {
        if !self.options.is_on(pass) {
            return Ok(false);
        }
        self.begin(pass);
        let changed = run(function, self);
        if cfg!(debug_assertions) {
            let name = &self.module.symbols[self.symbol].name;
            function.verify().map_err(|error| error.context(format!("in `{name}`, after the pass `{pass}`")))?;
        }
        if changed {
            simplify::run(function);
        }
        Ok(changed)
    }

    pub fn apply_all(&mut self, passes: &[(Pass, FunctionPass)], function: &mut Function) -> Result<()> {
        passes.iter().try_for_each(|&(pass, run)| self.apply(pass, function, run).map(drop))
    }
}

pub struct Program<'a> {
    pub module: &'a mut Module,
    pub target: Target,
    pub options: &'a Options,
    mode: alias::Mode,
    aliases: alias::Analysis,
    /// The size that the program may grow to.
    size_limit: u64,
    /// The symbols that the program can reach.
    pub live: SecondaryMap<SymbolId, bool>,
    remarks: Vec<Remark>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a mut Module, target: Target, mode: alias::Mode, options: &'a Options) -> Result<Self> {
        let (aliases, live, remarks) = (alias::Analysis::new(module, mode), SecondaryMap::new(), Vec::new());
        let mut program = Self { module, target, options, mode, aliases, size_limit: 0, live, remarks };
        program.find_live_symbols();
        program.map(|function, _| {
            simplify::run(function);
            Ok(())
        })?;
        let size = program.size();
        program.size_limit = size + size.max(TINY_PROGRAM) * u64::from(options.max_growth) / 100;
        Ok(program)
    }

    pub fn remark(&mut self, line: Line, pass: Pass, outcome: Outcome, text: String) {
        self.remarks.extend((line.number > 0).then_some(Remark { line, pass, outcome, text }));
    }

    /// Analyses aliases again, as functions have been added or merged.
    pub fn reanalyse(&mut self) {
        self.aliases = alias::Analysis::new(self.module, self.mode);
    }

    /// Roughly how many instructions each live function has.
    pub fn sizes(&self) -> SecondaryMap<SymbolId, u32> {
        let mut sizes = SecondaryMap::new();
        for (id, function) in self.module.functions().filter(|&(id, _)| self.live[id]) {
            let own = function.nodes().filter(|&node| !self.target.folds_into_access(&function.graph, node));
            sizes[id] =
                own.map(|node| self.target.size(function.graph[node].op)).sum::<u32>() + function.blocks.len() as u32;
        }
        sizes
    }

    /// The size of the user's code.
    fn size(&self) -> u64 {
        self.sizes().iter().filter(|&(id, _)| !self.module.symbols[id].runtime).map(|(_, &size)| u64::from(size)).sum()
    }

    /// How many instructions may still be added.
    pub fn room(&self) -> u32 {
        u32::try_from(self.size_limit.saturating_sub(self.size())).unwrap_or(u32::MAX)
    }

    /// Starts at the program's entry, or at every global symbol if the module has none.
    pub fn find_live_symbols(&mut self) {
        let module = &*self.module;
        let globals = || module.symbols.iter().filter(|(_, symbol)| symbol.global).map(|(id, _)| id).collect();
        let mut pending = module.find(Module::START).map_or_else(globals, |start| vec![start]);
        let mut lacking: Vec<Op> = Op::ARITHMETIC.iter().map(|&(op, _)| op).collect();
        lacking.retain(|&op| op.runtime_routine().is_some() && !self.target.has(op));
        self.live.clear();
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut self.live[id], true) {
                continue;
            }
            pending.extend(module.references(id));
            if let Some(function) = module.function(id) {
                let used = lacking.extract_if(.., |op| function.graph.iter().any(|(_, node)| node.op == *op));
                pending.extend(used.filter_map(|op| module.find(op.runtime_routine()?)));
            }
        }
    }

    /// Runs `work` on every live function in parallel, and returns its results in the order of the symbols.
    pub fn map<T: Send>(&mut self, work: impl Fn(&mut Function, &mut Context) -> Result<T> + Sync) -> Result<Vec<T>> {
        let live = self.module.functions_mut().filter(|&(id, _)| self.live[id]);
        let mut bodies: Vec<(SymbolId, Function)> = live.map(|(id, function)| (id, std::mem::take(function))).collect();
        let (module, target, aliases, options) = (&*self.module, &self.target, &self.aliases, self.options);
        let results: Vec<(Result<T>, Vec<Remark>)> = bodies
            .par_iter_mut()
            .with_max_len(1)
            .map(|(symbol, function)| {
                let mut context = Context {
                    target,
                    module,
                    aliases,
                    symbol: *symbol,
                    options,
                    pass: Pass::Sink,
                    remarks: Vec::new(),
                };
                (work(function, &mut context), context.remarks)
            })
            .collect();
        let live = self.module.functions_mut().filter(|&(id, _)| self.live[id]);
        live.zip(bodies).for_each(|((_, place), (_, body))| *place = body);
        let (results, remarks): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        self.remarks.extend(remarks.into_iter().flatten());
        results.into_iter().collect()
    }

    /// Applies `passes` to every live function.
    pub fn run(&mut self, passes: &[(Pass, FunctionPass)]) -> Result<()> {
        self.map(|function, context| context.apply_all(passes, function)).map(drop)
    }

    /// The remarks in the order of the source.
    pub fn finish(mut self) -> Vec<Remark> {
        self.remarks.sort();
        self.remarks.dedup();
        self.remarks
    }
}
