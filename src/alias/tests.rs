//! Asks the analyses about small C functions, and checks the arithmetic of offsets against enumeration.

use super::offsets::{Addresses, Relation};
use super::{Analysis, Mode, evident_violations};
use crate::frontend::{self, Workload};
use crate::ir::{Block, Cfg, Function, KnownBits, Line, Module, NodeId, Op};

fn module(source: &str, flags: &[String]) -> Module {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.c");
    std::fs::write(&path, source).unwrap();
    let options = frontend::Options { without_runtime: !source.contains("main("), ..Default::default() };
    frontend::load(&Workload::resolve_all(&[path], flags).unwrap()[0], &options).unwrap()
}

/// The first mode that tells the first store of `function` from its last load. Both are volatile, or clang would have.
fn weakest_mode(module: &Module, function: &str) -> Option<Mode> {
    let function = module.function(module.find(function).unwrap()).unwrap();
    let volatile = || function.nodes().filter(|&node| function.graph[node].access.volatile);
    let store = volatile().find(|&node| matches!(function.graph[node].op, Op::Store(_))).unwrap();
    let load = volatile().filter(|&node| matches!(function.graph[node].op, Op::Load { .. })).last().unwrap();
    Mode::ALL.into_iter().find(|&mode| !Analysis::new(module, mode).of(function).may_overlap(store, load))
}

const FUNCTIONS: &str = "
    #define V volatile
    V int a[9], b[9];
    static V int hidden[9], shown[9];
    void use(V void *);
    struct point { int x, y; };
    struct line { float width; struct point from, to; };
    struct table { unsigned char entries[256]; char count; };
    union either { int i; float f; };
    typedef float __attribute__((may_alias)) any_float;
    int objects(int i, int j) { a[i] = 1; return b[j]; }
    int stepping(int n) { int s = 0; for (V int *p = a, *q = b; n--; p += n, q += s) *p = 1, s += *q; return s; }
    int offsets(V int *p, int i) { p[i] = 1; return p[i + 1]; }
    int strides(V int *p, int i, int j) { p[2 * i] = 1; return p[2 * j + 1]; }
    int ranges(V struct table *t, int i) { t->entries[i & 255] = 1; return t->count; }
    int restricted(V int *restrict p, V int *q) { *p = 1; return *q; }
    int local(V int **q, int i) { V int own[9]; own[i] = 1; return **q; }
    int argument(V int *q, int i) { V int own[9]; use(own); own[i] = 1; return *q; }
    int private(V int *q, int i) { hidden[i] = 1; return *q; }
    int types(V float *p, V int *q) { *p = 1; return *q; }
    int pointers(V int *p, int *V *q) { *p = 1; return !*q; }
    int fields(V struct point *p, V struct point *q) { p->x = 1; return q->y; }
    int nested(V struct line *p, V struct point *q) { p->to.x = 1; return q->y; }
    int same_field(V struct line *p, V struct point *q) { p->to.y = 1; return q->y; }
    int field_and_scalar(V struct point *p, V int *q) { p->x = 1; return *q; }
    int signs(V unsigned *p, V int *q) { *p = 1; return *q; }
    int bytes(V char *p, V int *q) { *p = 1; return *q; }
    int unions(V union either *p, V union either *q) { p->f = 1; return q->i; }
    int attribute(V any_float *p, V int *q) { *p = 1; return *q; }
    int escaped(V int **q, int i) { V int own[9]; use(own); own[i] = 1; return **q; }
    int published(V int *q, int i) { use(shown); shown[i] = 1; return *q; }
    int either(int c, int i) { (c ? a : b)[i] = 1; return b[0]; }
    int handed_on(V int *restrict p, V int **q) { use(p); *p = 1; return **q; }
    int integers(unsigned d) { *(V int *)((unsigned)a + d) = 1; return b[0]; }
";

#[test]
fn each_mode_tells_apart_what_it_should_and_no_more() {
    let module = module(FUNCTIONS, &[]);
    for (functions, mode) in [
        ("objects stepping offsets strides ranges restricted local argument private", Some(Mode::None)),
        ("types pointers", Some(Mode::Type)),
        ("fields nested", Some(Mode::Field)),
        ("same_field field_and_scalar signs bytes unions attribute escaped published either handed_on integers", None),
    ] {
        functions.split(' ').for_each(|function| assert_eq!(weakest_mode(&module, function), mode, "{function}"));
    }
    assert_eq!(evident_violations(&module), []);
}

#[test]
fn no_strict_aliasing_turns_types_off() {
    assert_eq!(weakest_mode(&module(FUNCTIONS, &["-fno-strict-aliasing".into()]), "types"), None);
}

#[test]
fn points_to_follows_allocations_through_fields_and_calls() {
    let source = "
        #include <stdlib.h>
        #include <string.h>
        #define APART __attribute__((noinline))
        struct buffers { volatile int *in, *out; int rest[40]; };
        APART int apart(struct buffers *b, int i) { b->out[i] = 1; return b->in[0]; }
        APART int copied(struct buffers *b, volatile int *p) { b->out[0] = 1; return *p; }
        APART int indirect(volatile int *p, volatile int *q) { *p = 1; return *q; }
        int (*volatile pointer)(volatile int *, volatile int *) = indirect;
        int main(int count, char **arguments) {
            struct buffers *b = malloc(sizeof *b), copy;
            b->in = calloc(9, 4), b->out = calloc(9, 4);
            memcpy(&copy, b, count * sizeof copy);
            return apart(b, count) + copied(&copy, b->out) + indirect(b->in, b->out) + pointer(b->in, b->in);
        }";
    let module = module(source, &[]);
    assert_eq!(["apart", "copied", "indirect"].map(|it| weakest_mode(&module, it)), [Some(Mode::PointsTo), None, None]);
}

#[test]
fn a_cast_is_reported_with_both_accesses() {
    let count =
        |source: &str| evident_violations(&module(&format!("#define APART __attribute__((noinline))\n{source}"), &[]));
    let passed = "APART int f(int *i, float *r) {\n*i = 1;\n*r = 0;\nreturn *i; }\nint g(void *p) { return f(p, p); }";
    let report = count(passed)[0].to_string();
    assert!(
        report.contains("written as `float` at ") && report.contains("test.c:4, and read as `int` at "),
        "{report}"
    );
    assert!(!count("int w[4]; int f(int i) { return w[i]; } void g(int i) { ((short *)w)[i] = 1; }").is_empty());
    assert!(!count("APART int f(short *p) { return *p; } int g(int x) { return f((short *)&x); }").is_empty());
    assert_eq!(count("struct { int n; float items[9]; } s; float top(void) { return s.items[s.n - 1]; }"), []);
    assert_eq!(count("int f(void *p, int kind) { return kind ? *(short *)p : *(int *)p; }"), []);
    assert_eq!(count("int f(void *p) { int old = *(int *)p; *(short *)p = 1; return old; }"), []);
}

#[test]
fn addresses_that_are_apart_never_meet() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut apart = 0;
    for _ in 0..4000 {
        let mut function = Function::default();
        let graph = &mut function.graph;
        let inputs = [(); 2].map(|()| graph.leaf(Op::Param));
        let masks = [(); 2].map(|()| random.u32(..16));
        inputs.iter().zip(masks).for_each(|(&input, mask)| graph[input].bits = KnownBits::new(!mask, 0, 1));
        let forms = [(); 2].map(|()| [(); 3].map(|()| random.i32(-9..10) as u32));
        let addresses: [NodeId; 2] = forms.map(|form| {
            inputs.iter().zip(form).fold(graph.constant(form[2].wrapping_mul(5)), |sum, (&input, scale)| {
                let scale = graph.constant(scale);
                let term = graph.push(Op::Mul, &[input, scale], Line::default());
                graph.push(Op::Add, &[sum, term], Line::default())
            })
        });
        function.blocks.push(Block { params: inputs.into(), ..Block::default() });
        let split = Addresses::of(&function, &Cfg::of(&function));
        let bytes = [(); 2].map(|()| 1 << random.u32(..3));
        if split.split(addresses[0]).relation(bytes[0], &split.split(addresses[1]), bytes[1], true) == Relation::Apart {
            apart += 1;
            for (x, y) in itertools::iproduct!(0..16, 0..16) {
                let (x, y) = ((x & masks[0]) as i32, (y & masks[1]) as i32);
                let [a, b] = forms.map(|form| form[0] as i32 * x + form[1] as i32 * y + form[2] as i32 * 5);
                assert!(a + bytes[0] as i32 <= b || b + bytes[1] as i32 <= a, "{forms:?} at {x}, {y}");
            }
        }
    }
    assert!(apart > 1000);
}
