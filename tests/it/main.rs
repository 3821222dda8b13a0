//! Tests that drive opsmith as its users do. They share one binary, since each costs a link.

mod aliasing;
mod backend;
mod command;
mod command_line;
mod conformance;
mod enumerate;
mod explore;
mod hardware;
mod machines;
mod manual;
mod optimiser;
mod programs;
mod reports;
mod simulator;
mod state;
mod stored;
mod sweeps;
mod wide;
