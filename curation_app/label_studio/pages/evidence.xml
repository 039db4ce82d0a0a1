{% extends "film.xml" %}
{% block label %}
<Labels name="spans" toName="timeline"><Label value="Evidence" background="#2a9d8f" hotkey="e"/></Labels>
{% endblock %}
{% block shown %}
<View className="key"><Text name="key" value="$key" selectionEnabled="false"/></View>
<View className="notes"><Text name="notes" value="$notes" selectionEnabled="false"/></View>
{% endblock %}
{% block verdict %}
<Header value="Why the key is right (correct it if need be)"/>
<TextArea name="reason" toName="question" value="$reason" rows="3" maxSubmissions="1" editable="true" showSubmitButton="false"/>
<Header value="Move, add or delete spans until they prove the key"/>
<Choices name="accept" toName="question" required="true" requiredMessage="Accept the evidence, or reject the case.">
  <Choice value="The evidence suffices" hotkey="y"/>
</Choices>
{% endblock %}
