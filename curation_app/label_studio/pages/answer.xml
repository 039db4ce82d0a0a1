{% extends "film.xml" %}
{% block label %}
<View style="display: none">
  <Labels name="spans" toName="timeline"><Label value="Look here" background="#6b7fd7" hotkey="l"/></Labels>
</View>
{% endblock %}
{% block verdict %}
<Header value="Which option is right?"/>
<Choices name="answer" toName="question" value="$options" required="true" requiredMessage="Choose an option."/>
<Header value="Is it the only right one?"/>
<Choices name="only" toName="question" showInline="true" required="true" requiredMessage="Say whether it is the only one.">
  <Choice value="Yes" hotkey="y"/><Choice value="No" hotkey="n"/>
</Choices>
{% endblock %}
