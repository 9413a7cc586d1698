"""The controls for choosing a measure and setting its parameters."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.measure import Measure
from cubelens.engine.preparation.preparation import conflict_with
from cubelens.engine.prototypes.methods import medoid_note
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, column, text_label
from cubelens.gui.widgets.forms import ChoiceBox, Form, ParameterForm


class MeasurePicker(QWidget):
    """A choice of measure, with its summary and parameters. All pickers share the choice, through the workspace."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.choice = ChoiceBox({})
        self.choice.setMaxVisibleItems(24)
        self._forms: dict[str, ParameterForm] = {}
        self.summary = text_label(quiet=True)
        form = Form()
        form.add("Measure", self.choice, "How the difference between two spectra is judged")
        self._column = column(form, self.summary)
        self.setLayout(self._column)
        self.choice.currentIndexChanged.connect(self.commit)
        workspace.changed.connect(self._refresh)
        self._refresh()

    @property
    def problem(self) -> str:
        """The message to show if the chosen measure's plugin is not loaded, or an empty string.

        A measure whose plugin breaks stays chosen, so that Run never uses another measure unasked.
        """
        is_loaded = self.choice.currentData() in self._workspace.plugin_registry.measures
        return "" if is_loaded else "This measure's plugin is not loaded. Mend it and reload, or choose another."

    @property
    def conflict(self) -> str:
        """The reason why the measure cannot work on the spectra as they are prepared, or an empty string."""
        return self.problem or conflict_with(self._workspace.view.measure, self._workspace.experiment.preparation)

    def commit(self) -> None:
        """Make the measure and the parameters that are shown the workspace's choice."""
        self._show_form()
        if self.problem:
            return
        key = self.choice.currentData()
        with self._workspace.showing_errors():  # a plugin may have rules of its own for its parameters
            measure = self._workspace.plugin_registry.measures[key].from_values(self._forms[key].values())
            self._workspace.set_view(measure=measure, measure_id=key)

    def _show_form(self) -> None:
        key = self.choice.currentData()
        if kind := self._workspace.plugin_registry.measures.get(key):
            self.summary.setText(" ".join([kind.summary, "" if kind.has("update") else medoid_note(kind)]).strip())
            if self._seen.is_new(f"form {key}", kind):
                self._make_form(key, kind)
        for other, form in self._forms.items():
            form.setVisible(other == key and bool(form.fields))

    def _make_form(self, key: str, kind: type[Measure]) -> None:
        form = ParameterForm(kind)
        if old := self._forms.get(key):
            if old.declared == form.declared:  # a reload keeps what the user has set
                form.show_values(old.values())
            old.hide()
            old.deleteLater()
        form.edited.connect(self.commit)
        self._column.addWidget(form)
        self._forms[key] = form

    def _refresh(self) -> None:
        if self._seen.is_new("measures", self._workspace.plugin_registry):
            self._fill_choices()
        view = self._workspace.view
        if self._seen.is_new("chosen", view.measure_id, view.measure):  # perhaps in another tab
            with QSignalBlocker(self.choice):
                self.choice.choose(view.measure_id)
            self._show_form()
            self._forms[view.measure_id].show_values(view.measure.values())

    def _fill_choices(self) -> None:
        labels = {key: kind.label for key, kind in self._workspace.plugin_registry.measures.items()}
        if self.choice.count():
            labels.setdefault(self.choice.currentData(), self.choice.currentText())
        self.choice.set_choices(labels)
        self.commit()
