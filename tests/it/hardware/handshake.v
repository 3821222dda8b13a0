// Drives both adapters of a unit whose functions 0 and 1 are a ^ b >> 1 in one cycle and a * b in two.
module handshake;
    reg clk = 0, reset = 1, cmd_valid = 0, rsp_ready = 0, pcpi_valid = 0;
    reg [31:0] a, b, expected [0:255];
    reg [2:0] code;
    wire cmd_ready, rsp_valid, pcpi_wr, pcpi_wait, pcpi_ready;
    wire [31:0] response, pcpi_rd;
    wire [31:0] result = code == 0 ? a ^ b >> 1 : code == 1 ? a * b : 0;
    integer sent = 0, received = 0, answered = 0, waited;

    Cfu cfu(clk, reset, cmd_valid, cmd_ready, {7'h0, code}, a, b, rsp_valid, rsp_ready, response);
    opsmith_pcpi pcpi(clk, !reset, pcpi_valid, {17'h0, code, 12'h00b}, a, b, pcpi_wr, pcpi_rd, pcpi_wait, pcpi_ready);

    always #1 clk = !clk;

    initial begin
        @(posedge clk) reset <= 0;
        repeat (300) begin
            if (!cmd_valid || cmd_ready) {cmd_valid, code, a, b} <= {$random % 4 != 0, 1'b0, 2'($random), $random, $random};
            rsp_ready <= $random % 3 != 0;
            @(posedge clk);
            if (rsp_valid && rsp_ready && response !== expected[received]) $fatal(1, "wrong CFU response");
            received += rsp_valid && rsp_ready;
            if (cmd_valid && cmd_ready) expected[sent++] = result;
        end
        repeat (100) begin
            {pcpi_valid, code, a, b} <= {1'b1, 1'b0, 2'($random), $random, $random};
            @(posedge clk);
            for (waited = 0; waited < 4 && !pcpi_ready; waited++) @(posedge clk);
            if (waited != (code < 2 ? code : 4) || pcpi_rd !== result) $fatal(1, "wrong PCPI answer");
            answered += pcpi_wr;
            pcpi_valid <= 0;
            @(posedge clk);
        end
        if (received < 50 || sent - received > 1 || answered < 20) $fatal(1, "commands were lost");
        $display("PASS");
        $finish;
    end
endmodule
