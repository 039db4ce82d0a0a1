{% extends "page.xml" %}
{% block verdict %}
<Header value="Which option is the most plausible?"/>
<Choices name="first" toName="question" value="$options" required="true" requiredMessage="Choose an option."/>
<Header value="Is one more plausible too? (optional)"/>
<Choices name="second" toName="question" value="$letters" showInline="true"/>
<Header value="{% block decides %}Does the wording alone decide the question?{% endblock %}"/>
<Choices name="decides" toName="question" showInline="true" required="true" requiredMessage="Say whether it decides.">
  <Choice value="Yes" hotkey="y"/><Choice value="No" hotkey="n"/>
</Choices>
{% endblock %}
