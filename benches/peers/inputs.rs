//! Inputs that are made for the benchmarks, at any size.

use std::fmt::Write;

/// A `main` that runs a workload's own, renamed by `-Dmain=once`, many times.
pub fn repeater(times: u32) -> String {
    format!("#undef main\nint once(void);\nint main(void) {{ for (int i = 0; i < {times}; i++) once(); return 0; }}\n")
}

/// A program of `functions` functions, each with a loop of `statements` statements.
pub fn program(functions: usize, statements: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = "unsigned cells[64];\n".to_owned();
    for function in 0..functions {
        write!(text, "__attribute__((noinline)) unsigned f{function}(unsigned *p, unsigned n) {{\nunsigned v[6] = {{n, 1, 2, 3, 4, 5}};\nwhile (n--) {{\n").unwrap();
        for _ in 0..statements {
            let [a, b, c] = [(); 3].map(|()| random.usize(..6));
            let (sign, shift, cell) = (["+", "^", "-", "*"][random.usize(..4)], random.u32(1..32), random.u32(..64));
            writeln!(text, "v[{a}] += (v[{b}] >> {shift}) {sign} (v[{c}] ^ p[{cell}]);").unwrap();
        }
        text += "p[n & 63] = v[0];\n}\nreturn v[0] ^ v[1] ^ v[2] ^ v[3] ^ v[4] ^ v[5];\n}\n";
    }
    let calls: String = (0..functions).map(|function| format!("cells[0] += f{function}(cells, n);\n")).collect();
    format!("{text}int main(int n, char **v) {{\n{calls}return 0;\n}}\n")
}

/// A data-flow graph of `nodes` operations, a fifth of them loads, each of which reads two recent values.
pub fn graph(nodes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = "digraph generated {\n".to_owned();
    for node in 0..nodes {
        if node < 2 || node % 5 == 0 {
            writeln!(text, "n{node} [op=\"load\", forbidden=true];").unwrap();
        } else {
            let other = random.usize(node.saturating_sub(12)..node - 1);
            writeln!(text, "n{node} [op=\"add\"];\nn{} -> n{node};\nn{other} -> n{node};", node - 1).unwrap();
        }
    }
    text + "}\n"
}
