//! The machine description language.

use std::path::Path;

use opsmith::Result;
use opsmith::ir::Op;
use opsmith::machine::{CustomInstruction, Instruction, Machine, Operation, Role, Shape, formula_text, parse_formula};

pub fn extension(text: &str) -> Result<Machine> {
    Machine::from_text(text, Path::new("test.toml"))
}

fn custom<'m>(machine: &'m Machine, name: &str) -> &'m Instruction {
    &machine.instructions[machine.find(name).unwrap()]
}

#[test]
fn bundled_machines_decode_what_they_encode() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in Machine::bundled() {
        let machine = Machine::load(name).unwrap();
        assert!(machine.instruction_for(Op::Add).is_some());
        for (id, instruction) in &machine.instructions {
            assert!(!instruction.custom, "{}", instruction.name);
            let mut register = |role: Role| {
                let count = if instruction.predicates.contains(&role) {
                    machine.predicates.into()
                } else {
                    machine.registers.len()
                };
                machine.register_in(instruction, role, random.u32(..count as u32)).unwrap()
            };
            let outputs = (0..instruction.does.outputs.len() as u8).map(Role::Output).map(&mut register).collect();
            let inputs = (0..instruction.inputs as u8).map(Role::Input).map(&mut register).collect();
            let immediates = instruction.immediates.iter().map(|field| field.truncate(random.u32(..))).collect();
            let mut operation = Operation { instruction: id, outputs, inputs, immediates };
            for &(output, input) in &instruction.ties {
                operation.inputs[usize::from(input)] = operation.outputs[usize::from(output)];
            }
            let word = machine.encode(&operation, 0, true).unwrap();
            assert_eq!(machine.decode(&word.to_le_bytes(), 0), Some((operation, true)));
        }
        assert_eq!(machine.decode(&[0; 16], 0), None, "{name} must not run on into zeros");
    }
}

#[test]
fn an_extension_needs_only_its_meaning() {
    let machine = extension(
        r#"extends = "rv32im"
        [instructions]
        r.does = "rd = rotr(rs1, 7) ^ rs2"
        r4.does = "rd = rs1 * rs2 + rs3"
        i = { does = "rd = (rs1 + imm) >> 1", immediates = ["s12"] }
        tied.does = "rd = rs1 + rs2; rd2 = rs3 - rs4"
        long = { does = "rd = rs1 + rs2; rd2 = rs3 - rs4", ties = [] }
        accumulate.does = "rd = rd + (rs1 ^ rs2)"
        fused.does = "rd = load32(rs1 + (rs2 << 2)) + rs3"
        "#,
    )
    .unwrap();
    let bits = |name: &str| custom(&machine, name).bits_text();
    assert_eq!(bits("tied"), "rs3:5 rd2[1:0] rs2:5 rs1:5 rd2[4:2] rd:5 0001011");
    assert_eq!(bits("i"), "imm:12 rs1:5 000 rd:5 0101011");
    assert_eq!(bits("r4"), "rs3:5 00 rs2:5 rs1:5 001 rd:5 0101011");
    assert_eq!(bits("r"), "0000010 rs2:5 rs1:5 001 rd:5 0101011");
    assert_eq!((custom(&machine, "long").bytes, custom(&machine, "long").issue_cycles), (8, 2));
    assert_eq!(custom(&machine, "accumulate").ties, [(0, 2)]);
    assert_eq!(["r", "r4", "fused"].map(|name| custom(&machine, name).latency), [1, 2, 3]);
    assert_eq!(machine.units[custom(&machine, "fused").unit].name, "memory");
    assert_eq!(extension(&machine.to_text()).unwrap().instructions, machine.instructions);
}

#[test]
fn a_risc_v_opcode_holds_1024_r_32_r4_or_8_i_instructions() {
    let machine = Machine::load("rv32im").unwrap();
    let per_opcode = |inputs, outputs, immediate_bits| {
        0.25 / machine.footprints(Shape { inputs, outputs, immediate_bits, ties: 0 }).next().unwrap().share
    };
    assert_eq!(
        [per_opcode(2, 1, 0), per_opcode(3, 1, 0), per_opcode(1, 1, 12), per_opcode(3, 2, 0)],
        [1024.0, 32.0, 8.0, 1.0]
    );

    let does = parse_formula("rd = (rs1 ^ imm) + 1", &[]).unwrap().formula;
    let immediates = vec!["s12".parse().unwrap()];
    let one = CustomInstruction { does, immediates, ties: Some(Vec::new()), ..Default::default() };
    let many: Vec<_> = (0..33).map(|index| CustomInstruction { name: format!("i{index}"), ..one.clone() }).collect();
    let full = machine.extended_with(&many).unwrap();
    assert_eq!(full.instructions.values().filter(|instruction| instruction.bytes == 8).count(), 1);
    assert_eq!(full.free_share(0), 0.0);
}

#[test]
fn a_stored_machine_keeps_its_tables_and_its_base_files() {
    let base = extension("extends = 'vliw4'\nslots = 3\nregisters.count = 32\ninstructions.muli = false").unwrap();
    let table = opsmith::ir::Table::new(&[5, 6, 7, 0xffff_ffff]);
    let does = parse_formula("rd = t[rs1] - 1", &[("t".to_owned(), table)]).unwrap().formula;
    let added = CustomInstruction { name: "look".to_owned(), does, copies: Some(2), ..Default::default() };
    let stored = extension(&base.extended_with(&[added]).unwrap().to_text()).unwrap();
    assert_eq!((stored.slots, stored.registers.len(), stored.find("muli")), (3, 32, None));
    assert_eq!(custom(&stored, "look").does.evaluate(&[3], &[])[0], 0xffff_fffe);
    assert_eq!(stored.units[custom(&stored, "look").unit].count, 2);
}

#[test]
fn formulas_follow_c() {
    for (text, value) in [
        ("rd = 1 + 2 * 3 << 1 | 1", 15),
        ("rd = rs1 > rs2 ? rs1 - rs2 : 0", 0),
        ("rd = -rs1 >> 28", 15),
        ("rd = shrs(-rs1, 28)", u32::MAX),
        ("rd = !rs1 || rs2 <= 7 && rs1 != 0", 1),
        ("x = rotl(rs1, 31); rd = x; rd = rd + sext(0x80, 8) // twice", 0x7fff_ff82),
    ] {
        assert_eq!(parse_formula(text, &[]).unwrap().formula.evaluate(&[5, 7], &[])[0], value, "{text}");
    }
}

#[test]
fn printed_formulas_read_back_with_the_same_values() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let mut graph = opsmith::ir::Graph::default();
        let mut nodes: Vec<_> =
            [Op::Input(0), Op::Input(1), Op::Const(random.u32(..3).wrapping_neg()), Op::Const(random.u32(..))]
                .map(|leaf| graph.leaf(leaf))
                .into();
        for _ in 0..8 {
            let (op, _) = Op::ARITHMETIC[random.usize(..Op::ARITHMETIC.len())];
            let args: Vec<_> = (0..op.arity().unwrap()).map(|_| nodes[random.usize(..nodes.len())]).collect();
            nodes.push(graph.push(op, &args, Default::default()));
        }
        let formula = opsmith::ir::Formula::new(&graph, &nodes[10..], &[]);
        let (text, inputs) = (formula_text(&formula), [random.u32(..), random.u32(..40)]);
        assert_eq!(
            parse_formula(&text, &[]).unwrap().formula.evaluate(&inputs, &[]),
            formula.evaluate(&inputs, &[]),
            "{text}"
        );
    }
}

#[test]
fn mistakes_name_their_line_and_cause() {
    for (line, expected) in [
        ("slot = 2", "test.toml:2: slot: unknown key\n  help: did you mean `slots`?"),
        ("slots = 2", "no stop bit"),
        ("format = 2", "format 1 only"),
        ("units.alu.count = 0", "test.toml:2: units.alu.count: 0 is not a whole number from 1 to 64"),
        ("registers.link = 'sp'", "`sp` has two roles"),
        ("data_cache.bytes = 1000", "power of two"),
        (
            "instructions.x.does = 'rd = rotrr(rs1, 1)'",
            "test.toml:2: instructions.x.does: there is no function `rotrr`",
        ),
        ("instructions.x.does = 'rd = (rs1'", "expected `)`, found the end"),
        ("instructions.x.does = 'rd = rd + rs32'", "more than 32 inputs"),
        ("instructions.x.does = 'rd2 = rs1'", "`rd` is never written"),
        ("instructions.x.does = 'rd = load8(rs1) + load8(rs2)'", "2 memory accesses"),
        ("instructions.x = { group = 'register', code = 0, does = 'rd = rs1 * rs2' }", "overlaps that of `add`"),
        ("instructions.x = { bits = '0:20 rd:5 0001011', does = 'rd = rs1' }", "bits 4:0 of `rs1`"),
        ("instructions.x = { immediates = ['u32', 'u32'], does = 'rd = imm + imm2' }", "no room"),
        ("instructions.x = ", "test.toml:2: not valid TOML"),
    ] {
        let message = extension(&format!("extends = 'rv32im'\n{line}\n")).unwrap_err().to_string();
        assert!(message.contains(expected), "{line}: {message}");
    }
    let deep = format!("rd = {}rs1", "(-".repeat(5000));
    assert!(parse_formula(&deep, &[]).unwrap_err().to_string().contains("nests"));
}

#[test]
fn a_cycle_of_files_is_named() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.toml"), "extends = 'b.toml'").unwrap();
    std::fs::write(folder.path().join("b.toml"), "\u{feff}\r\nextends = 'a.toml'\r\n").unwrap();
    let message = Machine::load(folder.path().join("a.toml").to_str().unwrap()).unwrap_err().to_string();
    assert!(
        message.contains("b.toml:2: the machine extends itself") && message.ends_with("bundled machine"),
        "{message}"
    );
}

#[test]
fn a_new_period_keeps_the_time_that_is_not_logic() {
    assert_eq!(extension("extends = 'rv32im'\nclock_ns = 8").unwrap().logic_ns, 6.8);
}

#[test]
fn check_names_what_a_machine_lacks() {
    let scratch = crate::command::Scratch::with(&[("broken.toml", "extends = 'rv32i'\ninstructions.sw = false")]);
    assert!(scratch.output("check rv32i").contains("in software  mul"));
    scratch.refuses("check broken.toml", &["broken.toml", "store"]);
    scratch.refuses("check rv32mi", &["did you mean"]);
}
