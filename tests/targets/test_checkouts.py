from fineval_repro.targets.checkouts import describe_checkout


def test_what_the_pipeline_writes_leaves_a_checkout_clean(project):
    project.with_dvc()
    (project.root / "runs").mkdir()
    for name in ("dvc.lock", "metrics.json", "runs/new"):
        (project.root / name).write_text("{}")
    checkout = describe_checkout(project.root)
    assert (checkout.state, checkout.commit) == ("clean", project.git("rev-parse", "HEAD").strip())


def test_an_untracked_file_makes_it_dirty_and_no_hash_could_confirm_a_guess_at_it(project):
    project.with_dvc()
    (project.root / "helper.py").write_text("one")
    before = describe_checkout(project.root)
    (project.root / "helper.py").write_text("two")
    assert before.state == "dirty"
    assert before == describe_checkout(project.root)


def test_a_folder_unpacked_inside_another_repository_does_not_borrow_its_commit(project):
    project.with_dvc()
    (project.root / "unpacked").mkdir()
    assert describe_checkout(project.root / "unpacked").state == "unavailable"
