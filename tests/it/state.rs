//! Private registers and RAM, used from C by name.

use crate::command::Scratch;

const MACHINE: &str = "
    [state]
    total = 1
    ram = 5
    [instructions]
    put.does = 'ram[rs1] = rs2'
    get.does = 'rd = ram[rs1]'
    exchange.does = 'rd = total; total = total + ram[rs1] + ram[rs1 + 1]; ram[rs1] = rs2'";

const PROGRAM: &str = "
    unsigned opsmith_get(unsigned), opsmith_exchange(unsigned, unsigned);
    void opsmith_put(unsigned, unsigned);
    unsigned total, ram[8];
    int main(void) {
        for (unsigned turn = 0, x = 1; turn < 3000; turn++, x = x * 1664525 + 1013904223) {
            unsigned index = x >> 9, at = index % 8, before = total;
            if (opsmith_get(index) != ram[at]) return 1;
            if (x >> 31) {
                opsmith_put(index, x);
            } else {
                total += ram[at] + ram[(at + 1) % 8];
                if (opsmith_exchange(index, x) != before) return 2;
            }
            if (at < 5) ram[at] = x;
        }
        return total == 0;
    }";

#[test]
fn state_behaves_as_variables_do() {
    for base in ["rv32im", "vliw4"] {
        let scratch = Scratch::with(&[("m.toml", &format!("extends = '{base}'{MACHINE}")), ("main.c", PROGRAM)]);
        let [slow, fast] = ["interpreter", "translator"]
            .map(|engine| scratch.stats(&format!("run main.c -m m.toml --engine {engine}")));
        assert_eq!((&slow["exit_code"], &slow), (&0.into(), &fast));
    }
}

#[test]
fn state_is_charged_by_its_words_and_its_ports() {
    let area = |words: u32, does: &str| {
        let text = format!("extends = 'rv32im'\nstate.ram = {words}\ninstructions.get.does = '{does}'");
        crate::machines::extension(&text).unwrap().state_area().0
    };
    let one_port = area(256, "rd = ram[rs1] + ram[rs1] * 3");
    assert!(one_port > 256 * 32 / 2 && area(1024, "rd = ram[rs1]") > 3 * one_port);
    assert!(area(256, "rd = ram[rs1] + ram[rs2]").abs_diff(2 * one_port) <= 1);
}

#[test]
fn a_faulty_state_or_predicate_is_named() {
    for (base, lines, cause) in [
        ("rv32im", "state.rs1 = 1", "cannot name a state"),
        ("rv32im", "state = { a = 9000, b = 1 }", "at most 16384 words"),
        ("rv32im", "state.t = 2\ntables.t = [1]", "a table has the same name"),
        ("rv32im", "state.ram = 2\ninstructions.a.does = 'rd = ram'", "expected `[`"),
        ("elbrus-like", "registers.predicates = 0", "no predicate registers"),
        ("elbrus-like", "instructions.pand.does = 'rd = rs1 + rs2'", "holds 0 or 1"),
        ("elbrus-like", "instructions.pand.predicates = ['rs3']", "neither an input"),
    ] {
        let error = crate::machines::extension(&format!("extends = '{base}'\n{lines}")).unwrap_err().to_string();
        assert!(error.contains(cause), "{lines}: {error}");
    }
}
