// A custom function unit for CFU Playground and VexRiscv, written by opsmith. It needs unit.v.
// A function that the unit does not know gives zero.

/* verilator lint_off DECLFILENAME */
module Cfu (
    input  wire        clk,
    input  wire        reset,
    input  wire        cmd_valid,
    output wire        cmd_ready,
    input  wire [9:0]  cmd_payload_function_id,
    input  wire [31:0] cmd_payload_inputs_0,
    input  wire [31:0] cmd_payload_inputs_1,
    output reg         rsp_valid,
    input  wire        rsp_ready,
    output reg  [31:0] rsp_payload_outputs_0
);
    reg busy;
    assign cmd_ready = !busy && (!rsp_valid || rsp_ready);

    wire valid = cmd_valid && cmd_ready;
    wire [31:0] insn = {cmd_payload_function_id[9:3], 10'h0, cmd_payload_function_id[2:0], 5'h0, 7'h0b};
@UNIT@

    wire finished = done || valid && !accepted;
    always @(posedge clk) begin
        busy <= !reset && (busy || valid) && !finished;
        rsp_valid <= !reset && (finished || rsp_valid && !rsp_ready);
        if (finished) rsp_payload_outputs_0 <= result;
    end
endmodule
