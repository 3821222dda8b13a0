//! Running Yosys. Results are kept in the user's cache folder, by a hash of everything that they depend on.

use std::path::PathBuf;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::verilog::TOP;
use crate::cost::{Estimate, Flow};
use crate::error::{Error, Result};
use crate::ir::Gates;
use crate::text;

/// Delays move by a quarter with small changes to this script, so the built-in costs hold for it alone.
const ABC_SCRIPT: &str = "+strash;dch;map,-G,250;topo;buffer,-p,-N,10;upsize;dnsize;stime,-p";

/// What a unit takes of a Xilinx 7-series FPGA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FpgaUse {
    pub luts: u64,
    pub flip_flops: u64,
    pub dsps: u64,
}

pub struct Yosys {
    program: PathBuf,
    version: Vec<u8>,
    flow: Flow,
    liberty: Vec<u8>,
}

impl Yosys {
    /// Finds the program and reads the cell library, so that a missing one is reported before any work is done.
    pub fn find(flow: &Flow) -> Result<Self> {
        let name = std::env::var_os("OPSMITH_YOSYS").unwrap_or_else(|| "yosys".into());
        let program = which::which(&name).map_err(|_| {
            Error::input(format!("cannot find {}", name.display()))
                .remedy("install Yosys (`apt install yosys`), or set OPSMITH_YOSYS to its path")
        })?;
        let version = Command::new(&program).arg("-V").output().map_err(|cause| Error::io(&program, cause))?.stdout;
        let liberty = text::read_bytes(&flow.liberty).map_err(|error| {
            error.remedy(
                "the built-in costs use the cells of `apt install qflow-tech-osu018`; for others, see `opsmith fit`",
            )
        })?;
        Ok(Self { program, version, flow: flow.clone(), liberty })
    }

    /// The area and the longest path of a unit in the library's cells.
    pub(super) fn measure(&self, verilog: &str) -> Result<Estimate> {
        let script = format!(
            "synth -flatten -top {TOP}; dfflibmap -liberty cells.lib; \
             abc -liberty cells.lib -constr limits -script {ABC_SCRIPT}; opt_clean; stat -liberty cells.lib"
        );
        let report = self.run(verilog, &script)?;
        let figure = |marker: &str, before: char| {
            let (_, rest) = report.rsplit_once(marker)?;
            rest.split_once(before)?.1.split_whitespace().next()?.parse::<f64>().ok()
        };
        let (area, delay_ps) = figure("Chip area for", ':').zip(figure("Delay", '=')).ok_or_else(|| {
            Error::input("Yosys reported no area or no delay")
                .in_file(&self.flow.liberty)
                .remedy("check that the library gives its cells' areas and timing, and has the driving cell")
        })?;
        Ok(Estimate { area: Gates((area / self.flow.gate_area).round() as u64), delay_ns: delay_ps.round() / 1e3 })
    }

    pub(super) fn map_to_fpga(&self, verilog: &str) -> Result<FpgaUse> {
        let report = self.run(verilog, &format!("synth_xilinx -flatten -noiopad -nobram -nosrl -top {TOP}"))?;
        let count = |prefix: &str| {
            let lines = report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
            // Newer versions put the number before the name.
            let number = |words: Vec<&str>| match words[..] {
                [name, number] | [number, name] if name.starts_with(prefix) => number.parse::<u64>().ok(),
                _ => None,
            };
            lines.filter_map(number).sum()
        };
        Ok(FpgaUse { luts: count("LUT"), flip_flops: count("FD"), dsps: count("DSP48") })
    }

    /// ABC's timing line and the last statistics of a run of `script`.
    fn run(&self, verilog: &str, script: &str) -> Result<String> {
        let limits = format!("set_driving_cell {}\nset_load {}\n", self.flow.driver, self.flow.load_ff);
        // Comments stay out of the key. Their lines remain: Yosys orders cells by line number, and that moves the result.
        let lines = verilog.split_inclusive('\n');
        let code: String = lines.map(|line| if line.trim_start().starts_with("//") { "\n" } else { line }).collect();
        let files = [("design.v", code.as_bytes()), ("limits", limits.as_bytes()), ("cells.lib", &self.liberty)];
        let mut key = blake3::Hasher::new();
        for part in files.iter().map(|(_, contents)| *contents).chain([&self.version[..], script.as_bytes()]) {
            key.update(blake3::hash(part).as_bytes());
        }
        let cached = dirs::cache_dir().map(|folder| folder.join("opsmith/synthesis").join(key.finalize().to_string()));
        if let Some(report) = cached.as_ref().and_then(|path| text::read(path).ok()) {
            return Ok(report);
        }
        let folder = tempfile::tempdir().map_err(|cause| Error::io(std::env::temp_dir(), cause))?;
        files.iter().try_for_each(|(name, contents)| text::write(&folder.path().join(name), contents))?;
        let mut command = Command::new(&self.program);
        command.current_dir(&folder).args(["-p", &format!("read_verilog -sv design.v; {script}")]);
        let output = command.output().map_err(|cause| Error::io(&self.program, cause))?;
        let log = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            let complaint = format!("{log}{}", String::from_utf8_lossy(&output.stderr));
            let cause =
                complaint.lines().rfind(|line| line.contains("ERROR")).map_or(output.status.to_string(), str::to_owned);
            return Err(Error::input(format!("Yosys failed: {cause}")).in_file(&self.flow.liberty));
        }
        let timing = log.lines().rfind(|line| line.starts_with("ABC:") && line.contains("Delay")).unwrap_or_default();
        let statistics = log.rsplit("Printing statistics").next().unwrap_or_default();
        let report = format!("{timing}\n{}", statistics.split("End of script").next().unwrap_or_default());
        // A cache that cannot be written only costs time.
        let _ = cached.map(|path| text::write(&path, &report));
        Ok(report)
    }
}
