{% extends "page.xml" %}
{% block watch %}
<View className="watch">
  <Video name="video" value="$video" sync="film" height="310"/>
  <Audio name="timeline" value="$video" sync="film" decoder="none" height="56"/>
  {% block label %}{% endblock %}
  <View className="lines">
    <Paragraphs name="lines" value="$lines" audioUrl="$video" sync="film" layout="dialogue" showPlayer="false"/>
  </View>
</View>
{% endblock %}
