//! The boundary with host code: compiling it, calling it, and being called by it. All of the unsafe code is here.

use std::mem::offset_of;

use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, Signature, types};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_entity::PrimaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;

use super::emitter::Emitter;
use super::plan::Plan;
use super::{Stop, TRANSITION_COST};
use crate::sim::caches::Caches;
use crate::sim::interpreter::Slots;
use crate::sim::memory::Memory;
use crate::sim::nodes::{Counts, Node, NodeId, Nodes};
use crate::sim::processor::Processor;

/// What translated code and its caller tell each other. It lies in the last slots, which no block uses.
#[repr(C, packed)]
pub(super) struct Mailbox {
    pub readable_bytes: u64,
    pub writable_bytes: u64,
    /// The address of the [`Misses`].
    pub misses: u64,
    pub fuel: i64,
    pub stop: u32,
    pub word: u32,
}

/// The mailbox's distance from the first slot, in bytes.
pub(super) const MAILBOX: usize = size_of::<Slots>() - size_of::<Mailbox>();
const _: () = assert!(4 * (crate::sim::block::STATE_SLOTS + crate::ir::State::MAX_WORDS) as usize <= MAILBOX);

/// A fetch or an access that may miss its cache.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub node: NodeId,
    pub bundle: usize,
    /// The step that makes the access, or nothing for a fetch.
    pub step: Option<usize>,
    /// How many stamps its node takes before it.
    pub turn: u32,
}

struct Misses<'a> {
    caches: &'a mut Caches,
    nodes: &'a mut PrimaryMap<NodeId, Node>,
    sites: &'a [Site],
    /// The cycle at which the fuel will reach zero. Each miss puts it off.
    empty_at: u64,
}

/// Called for a use that is not made in line, with the fuel that was left when the node started.
extern "C" fn use_line(misses: &mut Misses, site: u32, address: u32, fuel: i64) {
    let Site { node, bundle, step, turn } = misses.sites[site as usize];
    let (node, before) = (&mut misses.nodes[node], misses.empty_at.wrapping_sub(fuel as u64));
    let (mut start, stamp) = (before, misses.caches.running.stamp);
    misses.caches.running.stamp += u64::from(turn);
    match step {
        Some(step) => node.access(misses.caches, step, address, &mut start),
        None => node.fetch(misses.caches, bundle, address, &mut start),
    }
    misses.caches.running.stamp = stamp;
    misses.empty_at += start - before;
}

/// The entry's index, the slots, the program's memory, the nodes' counts, and the fuel.
type Code = unsafe extern "C" fn(u32, *mut u32, *mut u8, *mut Counts, i64);

pub(super) struct Translation {
    code: Code,
    stops: Vec<Stop>,
    sites: Vec<Site>,
    /// No more cycles than these pass between two looks at the fuel.
    longest_path: u64,
    /// Cache misses make no cycle longer than two to this power.
    slowdown_log2: u32,
}

impl Processor<'_> {
    /// Runs translated code from `id`, if it can be entered there, and gives the reason that it stopped with its word.
    #[inline]
    pub(in crate::sim) fn run_translated(&mut self, id: NodeId) -> Option<(Stop, u32)> {
        let Self { translator, nodes, caches, memory, slots, now, setup, .. } = self;
        let (entry, translator) = (nodes.all[id].translated?, translator.as_mut()?);
        let translation = &translator.translations[entry.translation as usize];
        // The code looks at its fuel only on loops, and does not count cache misses in it. It gets so little that it
        // cannot pass the cycle limit, and the interpreter finds the exact place.
        let left = setup.max_cycles.saturating_sub(*now) >> translation.slowdown_log2;
        let fuel = left.min(1 << 62).checked_sub(translation.longest_path)?;
        translator.work += TRANSITION_COST;
        let empty_at = *now + fuel;
        let mut misses =
            caches.as_mut().map(|caches| Misses { caches, nodes: &mut nodes.all, sites: &translation.sites, empty_at });
        let mut mailbox = Mailbox {
            readable_bytes: memory.readable.length.into(),
            writable_bytes: memory.writable.length.into(),
            misses: misses.as_mut().map_or(0, |misses| std::ptr::from_mut(misses).expose_provenance() as u64),
            fuel: 0,
            stop: 0,
            word: 0,
        };
        let (slots, counts) = (slots.as_mut_ptr(), nodes.counts.values_mut().into_slice().as_mut_ptr());
        // SAFETY: the mailbox lies within the slots. The code lives as long as its `Host`, which outlives it in the
        // `Translator`. It touches the slots, the counts of nodes that existed when it was compiled, constant
        // tables, the program's memory at offsets that it has checked against the windows, and the caches' running words
        // and their words for lines of that memory.
        unsafe {
            let place = slots.byte_add(MAILBOX).cast::<Mailbox>();
            place.write(mailbox);
            (translation.code)(entry.index, slots, memory.base(), counts, fuel as i64);
            mailbox = place.read();
        }
        *now = misses.map_or(empty_at, |misses| misses.empty_at).wrapping_sub(mailbox.fuel as u64);
        Some((translation.stops[mailbox.stop as usize], mailbox.word))
    }
}

pub(super) struct Host {
    /// Only taken when the host is dropped.
    module: Option<JITModule>,
    /// Calls [`use_line`] and keeps every register, so that the rare call costs the common path nothing.
    trampoline: Option<usize>,
}

pub(super) fn signature(convention: CallConv, parameters: &[types::Type]) -> Signature {
    Signature {
        params: parameters.iter().map(|&kind| AbiParam::new(kind)).collect(),
        returns: Vec::new(),
        call_conv: convention,
    }
}

/// The slots or the misses, the site, the address, and the fuel.
pub(super) const USE_LINE_PARAMETERS: [types::Type; 4] = [types::I64, types::I32, types::I32, types::I64];

impl Host {
    /// Nothing on a host that Cranelift lacks.
    pub fn new() -> Option<Self> {
        if cfg!(not(all(target_endian = "little", target_pointer_width = "64"))) {
            return None;
        }
        let mut flags = settings::builder();
        // The steps are optimised already, and the optimiser would double the time to compile them.
        for (name, value) in
            [("opt_level", "none"), ("enable_verifier", "false"), ("unwind_info", "false"), ("is_pic", "false")]
        {
            flags.set(name, value).ok()?;
        }
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        let module = JITModule::new(JITBuilder::with_isa(isa, cranelift_module::default_libcall_names()));
        Some(Self { module: Some(module), trampoline: None })
    }

    /// Compiles the function that `build` fills in, and gives its address.
    fn define(&mut self, signature: Signature, build: impl FnOnce(&mut FunctionBuilder)) -> Option<*const u8> {
        let module = self.module.as_mut()?;
        let id = module.declare_anonymous_function(&signature).ok()?;
        let mut context =
            cranelift_codegen::Context::for_function(Function::with_name_signature(Default::default(), signature));
        let mut variables = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut context.func, &mut variables);
        let start = builder.create_block();
        builder.append_block_params_for_function_params(start);
        builder.switch_to_block(start);
        build(&mut builder);
        builder.seal_all_blocks();
        builder.finalize(module.target_config());
        let defined = module.define_function(id, &mut context);
        debug_assert!(defined.is_ok(), "{defined:?}");
        defined.ok()?;
        module.finalize_definitions().ok()?;
        Some(module.get_finalized_function(id))
    }

    pub fn compile(
        &mut self,
        plan: &Plan,
        nodes: &Nodes,
        memory: &Memory,
        caches: Option<&Caches>,
    ) -> Option<Translation> {
        let native = self.module.as_ref()?.isa().default_call_conv();
        if caches.is_some() && self.trampoline.is_none() {
            let code = self.define(signature(CallConv::PreserveAll, &USE_LINE_PARAMETERS), |builder| {
                forward_to_use_line(builder, native)
            });
            self.trampoline = Some(code?.expose_provenance());
        }
        let (caches, mut tables) = (caches.zip(self.trampoline), Default::default());
        let parameters = [types::I32, types::I64, types::I64, types::I64, types::I64];
        let code = self.define(signature(native, &parameters), |builder| {
            tables = Emitter::emit(builder, plan, nodes, memory, caches)
        })?;
        let (stops, sites): (Vec<Stop>, Vec<Site>) = tables;
        let stall = caches.map_or(0, |(caches, _)| caches.longest_stall());
        let busiest = sites.chunk_by(|a, b| (a.node, a.bundle) == (b.node, b.bundle)).map(<[Site]>::len).max();
        Some(Translation {
            // SAFETY: the function was compiled with this signature and the host's calling convention.
            code: unsafe { std::mem::transmute::<*const u8, Code>(code) },
            longest_path: plan.order.iter().map(|&id| u64::from(nodes.all[id].cycles + nodes.all[id].penalty)).sum(),
            slowdown_log2: (1 + stall * busiest.unwrap_or(0) as u64).next_power_of_two().ilog2(),
            stops,
            sites,
        })
    }
}

fn forward_to_use_line(builder: &mut FunctionBuilder, native: CallConv) {
    let mut arguments = builder.current_block().map_or(Vec::new(), |start| builder.block_params(start).to_vec());
    let misses = (MAILBOX + offset_of!(Mailbox, misses)) as i32;
    arguments[0] = builder.ins().load(types::I64, super::emitter::FLAGS, arguments[0], misses);
    let callee = builder.ins().iconst(types::I64, (use_line as *const ()).expose_provenance() as i64);
    let signature = builder.import_signature(signature(native, &USE_LINE_PARAMETERS));
    builder.ins().call_indirect(signature, callee, &arguments);
    builder.ins().return_(&[]);
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: the translations are dropped with the host, and none is running.
            unsafe { module.free_memory() };
        }
    }
}
