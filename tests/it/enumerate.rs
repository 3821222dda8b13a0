//! `opsmith enumerate`, on graphs whose subgraphs can be counted by hand.

use serde_json::{Value, json};

use crate::command::Scratch;

/// `(a + b) * (a - b)`
const DIAMOND: &str = "digraph {\n a [forbidden=true]; b [forbidden=1] // inputs\n s [op=add]; d [opcode=SUB]; p [label=mul]\n\
                       {a b} -> {s d} -> p\n}\n";

fn findings(scratch: &Scratch, arguments: &str) -> Value {
    serde_json::from_str(&scratch.output(&format!("enumerate {arguments} --json"))).unwrap()
}

#[test]
fn subgraphs_are_counted_listed_and_classified() {
    let scratch =
        Scratch::with(&[("g.dot", DIAMOND), ("dos.dot", &format!("\u{feff}{}", DIAMOND.replace('\n', "\r\n")))]);
    let found = findings(&scratch, "g.dot --ports 2,2 --list --classes");
    assert_eq!((&found["subgraphs"], &found["connected"]), (&json!(5), &json!(4)));
    assert_eq!(found["list"], json!([["s"], ["s", "d"], ["s", "d", "p"], ["d"], ["p"]]));
    let patterns: Vec<&Value> = found["classes"].as_array().unwrap().iter().map(|class| &class["pattern"]).collect();
    assert!(patterns.contains(&&json!("t0 = add(in0, in1); t1 = sub(in0, in1); out0 = mul(t0, t1)")), "{patterns:?}");
    assert_eq!(findings(&scratch, "dos.dot --ports 2,2 --list --classes"), found);
    assert_eq!(findings(&scratch, "g.dot --ports 3,1")["subgraphs"], 6);
    assert_eq!(findings(&scratch, "g.dot --ports 3,1 --forbid mul")["subgraphs"], 2);
}

#[test]
fn many_independent_nodes_give_the_binomial_sums() {
    let edges: String = (0..200).map(|index| format!("i{index} [forbidden=true]; i{index} -> n{index};\n")).collect();
    let scratch = Scratch::with(&[("g.dot", &format!("digraph {{ {edges} }}"))]);
    for jobs in [1, 3] {
        assert_eq!(findings(&scratch, &format!("g.dot --ports 4,3 -j {jobs}"))["subgraphs"], 200 + 19_900 + 1_313_400);
    }
}

#[test]
fn a_programs_own_graphs_are_read_back() {
    let source = "unsigned f(unsigned a, unsigned b) { return (a ^ b) >> 3; }\n\
                  int main(void) { unsigned (*volatile call)(unsigned, unsigned) = f; return call(1, 2); }";
    let scratch = Scratch::with(&[("f.c", source)]);
    scratch.output("compile f.c --emit dot -o f.dot");
    assert!(scratch.output("enumerate f.dot --ports 2,1 --classes").contains("t0 = xor(in0, in1); out0 = shru(t0, 3)"));
}

#[test]
fn bad_graphs_are_refused_by_name() {
    let scratch = Scratch::with(&[("cycle.dot", "digraph {\na -> b\nb -> a }"), ("empty.dot", ""), ("g.dot", DIAMOND)]);
    scratch.refuses("enumerate cycle.dot", &["cycle.dot:2", "a -> b -> a"]);
    scratch.refuses("enumerate empty.dot", &["empty.dot:1", "expected `digraph`"]);
    scratch.refuses("enumerate missing.dot", &["missing.dot"]);
    scratch.refuses("enumerate g.dot --ports 4", &["as in 4,2"]);
    scratch.refuses("enumerate g.dot --forbid mull", &["did you mean `mul`"]);
}
