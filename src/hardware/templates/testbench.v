// Checks unit.v, cycle by cycle, against what opsmith's simulator computed.
//
//   iverilog -o testbench testbench.v unit.v && vvp testbench [+vectors=PATH/vectors.hex]

module testbench;
    localparam CYCLES = @CYCLES@;

    reg [@BITS@-1:0] lines [0:CYCLES-1];
    reg [@BITS@-1:0] line = 0;
    reg clk = 0;
    reg reset = 1;

@FIELDS@

@UNIT@

    reg [8*1000-1:0] path;
    integer cycle;
    integer issued = 0;
    initial begin
        if ($value$plusargs("vectors=%s", path)) $readmemh(path, lines);
        else $readmemh("vectors.hex", lines);
        #1 clk = 1;
        #1 clk = 0;
        reset = 0;
        for (cycle = 0; cycle < CYCLES; cycle = cycle + 1) begin
            line = lines[cycle];
            if (^line === 1'bx) $fatal(1, "FAIL: cannot read line %0d of vectors.hex", cycle + 2);
            #1;
@CHECKS@
            if (accepted) issued = issued + 1;
            clk = 1;
            #1 clk = 0;
        end
        if (issued != @VECTORS@) $fatal(1, "FAIL: only %0d of @VECTORS@ vectors were issued", issued);
        $display("PASS: %0d vectors", issued);
        $finish;
    end
endmodule
