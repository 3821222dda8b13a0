// A co-processor for picorv32, written by opsmith. It needs unit.v, and a core with ENABLE_PCPI = 1.
// Join each port to the core's port of the same name.

/* verilator lint_off DECLFILENAME */
module opsmith_pcpi (
    input  wire        clk,
    input  wire        resetn,
    input  wire        pcpi_valid,
    input  wire [31:0] pcpi_insn,
    input  wire [31:0] pcpi_rs1,
    input  wire [31:0] pcpi_rs2,
    output wire        pcpi_wr,
    output wire [31:0] pcpi_rd,
    output wire        pcpi_wait,
    output wire        pcpi_ready
);
    // The core holds pcpi_valid until it is answered, and the unit must see it for one cycle only.
    reg busy;

    wire reset = !resetn;
    wire valid = pcpi_valid && !busy;
    wire [31:0] insn = pcpi_insn;
@UNIT@

    always @(posedge clk) busy <= resetn && (busy || accepted) && !done;

    assign pcpi_wait = busy;
    assign pcpi_ready = done;
    assign pcpi_wr = done;
    assign pcpi_rd = result;
endmodule
