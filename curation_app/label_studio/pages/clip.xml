{% extends "alone.xml" %}
{% block watch %}
<View className="watch">
  <Video name="video" value="$video" sync="film" height="400"/>
  <Audio name="timeline" value="$video" sync="film" decoder="none" height="40"/>
</View>
{% endblock %}
{% block decides %}Does this clip alone decide the question?{% endblock %}
