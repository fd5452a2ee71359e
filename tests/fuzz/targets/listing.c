// What nvdisasm prints. listing.lua predicts a launch, whose machine code is read from the input instead.
#include "fuzz.h"

#include "compile/disassembly.h"

#include <string.h>

static const char *printed;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for what takes its place
bool __wrap_compile_disassemble(const ModuleImage *image, Text *listing, Error *error) {
    (void)image;
    (void)error;
    REQUIRE(printed);
    disassembly_condense(printed, listing);
    return true;
}

static void run(const char *input, size_t length) {
    static struct lua_State *state;
    printed = input;
    run_in_lua(&state, "listing", input, length);
    printed = NULL;
}

static void insert_instruction(Text *input, Dice *dice) {
    Text added = {0};
    text_append(&added, "\n/*0*/ ");
    append_any(&added, "   @P0 @!P1 @PT @!PT", dice);
    text_append(&added, " ");
    append_any(
        &added,
        "BRA BRA BRA.DIV BRX CALL.REL.NOINC RET.REL.NODEC EXIT BSSY BSYNC WARPSYNC BAR.SYNC BAR.ARV MEMBAR.SC.GPU "
        "LDG.E.128 STG.E.U8 LD.E ST.E LDS.64 STS LDL STL.128 LDC ULDC.64 LDSM.16.M88.4 ATOMG.E.CAS ATOMS.ADD "
        "RED.E.ADD.F32 LDGSTS.E LDGDEPBAR DEPBAR.LE SHFL.BFLY VOTE.ANY REDUX TEX TLD SUST HMMA.16816.F32 "
        "HGMMA.64x256x16.F32 WARPGROUP.DEPBAR.LE UTMALDG.2D SYNCS.ARRIVE MUFU.RCP DFMA IMAD.WIDE S2R",
        dice);
    text_append(&added, " ");
    append_any(&added, "`(.L_x_0) `(.L_x_1) `(.L_x_2) `(.L_x_3) R2,R254.reuse,RZ R1,[R1+0x7ffffff0] SB0,0x3f gsb0,0x1",
               dice);
    text_format(&added, " ;\n/* 0x%llx */", (unsigned long long)roll(dice, UINT64_MAX));
    const char *start = text_string(input);
    const char *line_end = strchrnul(start + roll(dice, input->length + 1), '\n');
    text_splice(input, (size_t)(line_end - start), 0, added.bytes, added.length);
    text_free(&added);
}

static void mutate(Text *input, Dice *dice) {
    enum { PTX_LINES = 200 };
    static const char *const words[] = {"\n.L_x_0:\n", "\n.L_x_1:\n", "\n.text.other:\n", "\n$__internal_0:\n", "@P0 "};
    uint64_t choice = roll(dice, 4);
    if (choice == 0)
        change_number(input, roll(dice, 8) > 0 ? roll(dice, PTX_LINES) : roll_edge(dice), dice);
    else if (choice == 1)
        insert_any(input, words, LENGTH_OF(words), dice);
    else
        insert_instruction(input, dice);
}

const FuzzTarget listing_target = {"listing", run, mutate};
