// Each instruction's plain formula beside the unit, for proof.ys. Written by opsmith.

`ifdef REGISTERS_AS_WIRES
(* techmap_celltype = "$dff" *)
module register_as_wire(input CLK, input [WIDTH-1:0] D, output [WIDTH-1:0] Q);
    parameter WIDTH = 1, CLK_POLARITY = 1;
    assign Q = D;
endmodule
`else
@MODULES@`endif
