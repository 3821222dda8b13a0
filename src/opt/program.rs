//! The program while it is optimised: which functions can run, and how passes are applied to them in parallel.

use cranelift_entity::SecondaryMap;
use rayon::prelude::*;

use super::target::Target;
use super::{Options, Outcome, Pass, Remark, simplify};
use crate::error::Result;
use crate::ir::{Function, Line, Module, Op, SymbolId};

/// A pass over one function. It returns whether the function needs cleaning up.
pub type FunctionPass = fn(&mut Function, &mut Context) -> bool;

/// What a pass may know beside its function, and where it leaves its remarks.
pub struct Context<'a> {
    pub target: &'a Target,
    /// The module's symbols and data. The bodies of its functions are not to be read.
    pub module: &'a Module,
    /// The function's own symbol.
    pub symbol: SymbolId,
    options: &'a Options,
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

    /// Runs `pass` unless it is turned off, and cleans up after it. Returns whether it changed anything.
    pub fn apply(
        &mut self,
        pass: Pass,
        function: &mut Function,
        run: impl FnOnce(&mut Function, &mut Self) -> bool,
    ) -> Result<bool> {
        if self.options.disabled.contains(&pass) {
            return Ok(false);
        }
        self.pass = pass;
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
    options: &'a Options,
    /// The symbols that the program can reach.
    pub live: SecondaryMap<SymbolId, bool>,
    remarks: Vec<Remark>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a mut Module, target: Target, options: &'a Options) -> Self {
        let mut program = Self { module, target, options, live: SecondaryMap::new(), remarks: Vec::new() };
        program.find_live_symbols();
        program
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
        let (module, target, options) = (&*self.module, &self.target, self.options);
        let results: Vec<(Result<T>, Vec<Remark>)> = bodies
            .par_iter_mut()
            .with_max_len(1)
            .map(|(symbol, function)| {
                let mut context =
                    Context { target, module, symbol: *symbol, options, pass: Pass::Sink, remarks: Vec::new() };
                (work(function, &mut context), context.remarks)
            })
            .collect();
        let live = self.module.functions_mut().filter(|&(id, _)| self.live[id]);
        live.zip(bodies).for_each(|((_, place), (_, body))| *place = body);
        let (results, remarks): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        self.remarks.extend(remarks.into_iter().flatten());
        results.into_iter().collect()
    }

    /// Cleans up every function and applies `passes` to it.
    pub fn run(&mut self, passes: &[(Pass, FunctionPass)]) -> Result<()> {
        self.map(|function, context| {
            simplify::run(function);
            context.apply_all(passes, function)
        })
        .map(drop)
    }

    /// The remarks in the order of the source.
    pub fn finish(mut self) -> Vec<Remark> {
        self.remarks.sort();
        self.remarks.dedup();
        self.remarks
    }
}
