from gitaudit.views.table import Column, aligned


def test_columns_line_up_by_their_width_on_screen():
    columns = [Column("NAME"), Column("COST", right=True), Column("NOTE")]
    assert aligned(columns, [("税金税金", "$1", "wide"), ("tax", "$1,000", None)]) == [
        "NAME        COST  NOTE",
        "税金税金      $1  wide",
        "tax       $1,000",
    ]


def test_columns_with_no_titles_have_no_heading_and_nothing_is_cut():
    columns = [Column("", min_width=4), Column("")]
    assert aligned(columns, [("a", "x" * 300)]) == ["a     " + "x" * 300]
