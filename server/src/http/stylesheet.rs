/// Joins the stylesheets in `folder`. Later rules win, so the shared files go first.
fn stylesheet(folder: &str) -> std::io::Result<Vec<u8>> {
    let mut files = sorted_entries(folder.as_ref())?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "css"));
    files.sort_by_key(|file| !(file.ends_with("base.css") || file.ends_with("controls.css")));
    let sheets: std::io::Result<Vec<_>> = files.iter().map(std::fs::read).collect();
    Ok(sheets?.join(&b'\n'))
}

fn sorted_entries(folder: &std::path::Path) -> std::io::Result<Vec<std::path::PathBuf>> {
    let entries = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
