// The player alone, beside a curator's form.

class Watch extends Component {
  constructor(root, data) {
    super(root, data);
    this.player = new Player(this.find);
    this.player.open(data, { autoplay: false });
  }
}

export default mount(Watch);
