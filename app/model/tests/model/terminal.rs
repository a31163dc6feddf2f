use berth_model::terminal::{append, without_redrawn_frames};

#[test]
fn redraws_leave_their_last_frame_wherever_the_output_is_cut() {
    let output = "start\r\n1%\r2%\r\rошибка: x\n3%\r4%\r5%\r\nend\r";
    for cut in (0..output.len()).filter(|at| output.is_char_boundary(*at)) {
        let mut shown = String::new();
        for piece in [&output[..cut], &output[cut..]] {
            append(&mut shown, &without_redrawn_frames(piece));
        }
        assert_eq!(shown, "start\nошибка: x\n5%\nend\r", "cut at {cut}");
    }
}
